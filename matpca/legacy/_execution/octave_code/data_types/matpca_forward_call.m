function varargout = matpca_forward_call(name, inputs)
% Call NAME with its string scalars, which are options or names, converted to char.
  for k = find(cellfun('isclass', inputs, 'string'))
    matpca_require_form(isscalar(inputs{k}), name, 'a string array');
    inputs{k} = char(inputs{k});
  end
  matpca_require_form(~any(cellfun('isclass', inputs, 'categorical')), name, 'a categorical array');
  [varargout{1:nargout}] = feval(name, inputs{:});
end
