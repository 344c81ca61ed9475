function varargout = subsref(model, index)
% Read a property of MODEL, or call model.predict(X).
  if numel(index) == 2 && isequal(index(1).subs, 'predict')
    varargout = {predict(model, index(2).subs{:})};  % Octave always passes nargout = 1 here.
  else
    require_property(index(1), fieldnames(model.fields), 'reading');
    varargout = {subsref(matpca_to_builtin(model), index)};
  end
end
