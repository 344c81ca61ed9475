function T = readtable(name, varargin)
% readtable, with name-value pairs or the struct of detectImportOptions.
  if isempty(varargin) || ~isstruct(varargin{1})
    T = matpca_read_table(name, varargin, {});
    return
  end
  options = varargin{1};
  formats = {cellstr(options.VariableTypes), options.matpca_formats};
  own_fields = {'VariableNames', 'SelectedVariableNames', 'VariableTypes', 'matpca_formats', 'matpca_detected_names'};
  % Every other field is passed as an option, so an unsupported one raises an error.
  others = rmfield(options, own_fields);
  pairs = [fieldnames(others), struct2cell(others)]';
  T = matpca_read_table(name, [pairs(:)', varargin(2:end)], formats);
  % A later option such as VariableNamingRule decides the names, unless the script changed them.
  [names, selected] = deal(cellstr(options.VariableNames)(:)', options.SelectedVariableNames);
  if ~isequal(names, options.matpca_detected_names)
    T.Properties.VariableNames = names;
  end
  if ~isequal(selected, options.matpca_detected_names)
    T = T(:, matpca_find_names(names, selected));
  end
end
