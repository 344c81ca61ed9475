function options = setvaropts(options, varargin)
% Set options of the selected variables, or of all. readtable applies them in this order.
  selection = ':';
  if mod(numel(varargin), 2)
    [selection, varargin] = deal(varargin{1}, varargin(2:end));
  end
  option_names = {'DecimalSeparator', 'ThousandsSeparator', 'TreatAsMissing', 'FillValue', 'Type'};
  format = matpca_parse_options('setvaropts', varargin, option_names);
  if isfield(format, 'Type')
    options = setvartype(options, selection, format.Type);
    format = rmfield(format, 'Type');
  end
  pairs = [fieldnames(format), struct2cell(format)]';
  for k = matpca_find_names(cellstr(options.VariableNames), selection)
    options.matpca_formats{k} = [options.matpca_formats{k}, pairs(:)'];
  end
end
