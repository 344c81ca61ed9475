function varargout = matpca_call_text_function(name, inputs, string_count)
% Call the text function NAME on char. Its text outputs are strings if one of the first
% STRING_COUNT INPUTS is a string.
  is_string = cellfun('isclass', inputs, 'string');
  matpca_require_form(~any(cellfun('isclass', inputs, 'categorical')), name, 'a categorical array');
  returns_strings = any(is_string(1:min(string_count, end)));
  if ~strcmp(name, 'str2double')
    has_missing = any(cellfun(@(strings) any(ismissing(strings)(:)), inputs(is_string)));
    matpca_require_form(~has_missing, name, 'a missing string');
  end
  inputs = matpca_labels_to_char(inputs);
  if strcmp(name, 'strjoin')
    inputs{1} = cellstr(inputs{1});
  end
  [varargout{1:max(nargout, 1)}] = feval(name, inputs{:});
  if returns_strings
    varargout = cellfun(@to_strings, varargout, 'UniformOutput', false);
  end
end

function value = to_strings(value)
  if ischar(value) || iscellstr(value)
    value = string(value);
  elseif iscell(value)
    value = cellfun(@to_strings, value, 'UniformOutput', false);
  elseif isstruct(value)
    value = cell2struct(cellfun(@to_strings, struct2cell(value), 'UniformOutput', false), fieldnames(value));
  end
end
