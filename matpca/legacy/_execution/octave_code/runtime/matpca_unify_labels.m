function varargout = matpca_unify_labels(values)
% Call unify for the class that dominates VALUES: dates, then categorical, then string.
  for name = {'matpca_dates', 'categorical'}
    k = find(cellfun('isclass', values, name{1}), 1);
    if ~isempty(k)
      [varargout{1:nargout}] = unify(values{k}, values);
      return
    end
  end
  [varargout{1:nargout}] = unify(string(), values);
end
