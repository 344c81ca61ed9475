function options = detectImportOptions(name, varargin)
% Return the import options as a struct that readtable and readmatrix accept.
  [names, types] = matpca_send_request('detect_variables', name, varargin{:});
  options = struct('VariableNames', {names}, 'SelectedVariableNames', {names}, 'VariableTypes', {types}, ...
                   'matpca_detected_names', {names}, 'matpca_formats', {repmat({{}}, size(names))});
  for k = 1:2:numel(varargin)
    options.(char(varargin{k})) = varargin{k + 1};
  end
end
