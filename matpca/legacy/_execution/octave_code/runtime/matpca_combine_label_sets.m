function varargout = matpca_combine_label_sets(name, inputs)
% setdiff, intersect or union, where one of the INPUTS is a string or categorical array.
  [left, right] = inputs{1:2};
  if ~isa(left, 'matpca_labels') && ~isa(right, 'matpca_labels')
    [varargout{1:max(nargout, 1)}] = matpca_forward_call(name, inputs);
    return
  end
  matpca_require_form(nargout <= 1, name, 'index outputs for strings or categories');
  order = ifelse(matpca_is_stable_order(name, inputs(3:end)), 'stable', 'sorted');
  [labels, parts] = matpca_unify_labels({left, right});
  switch name
    case 'union'
      texts = [parts{1}(:); parts{2}(:)];
    case 'intersect'
      texts = parts{1}(ismember(left, right));
    case 'setdiff'
      texts = parts{1}(~ismember(left, right));
  end
  is_row = isrow(parts{1}) && (isrow(parts{2}) || strcmp(name, 'setdiff'));
  varargout = {unique(with_texts(labels, texts(:)), order)};
  if is_row
    varargout{1} = varargout{1}';
  end
end
