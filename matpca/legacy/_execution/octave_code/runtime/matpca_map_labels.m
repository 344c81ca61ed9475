function varargout = matpca_map_labels(name, inputs)
% arrayfun or cellfun, where one of the INPUTS is a string or categorical array.
  is_option = @(value) any(strcmpi(matpca_to_char(value), {'UniformOutput', 'ErrorHandler'}));
  is_scalar_text = @(value) ischar(value) || (isstring(value) && isscalar(value));
  first_option = 2 + find([cellfun(@(value) is_scalar_text(value) && is_option(value), inputs(3:end)), true], 1);
  arrays = inputs(2:first_option - 1);
  if strcmp(name, 'cellfun')
    matpca_require_form(~any(cellfun('isclass', arrays, 'categorical')), name, 'a categorical array');
    is_string = cellfun('isclass', arrays, 'string');
    arrays(is_string) = cellfun(@(strings) cellstr(strings), arrays(is_string), 'UniformOutput', false);
  else
    arrays = cellfun(@(array) num2cell(array), arrays, 'UniformOutput', false);
  end
  options = matpca_labels_to_char(inputs(first_option:end));
  [varargout{1:nargout}] = cellfun(matpca_to_char(inputs{1}), arrays{:}, options{:});
end
