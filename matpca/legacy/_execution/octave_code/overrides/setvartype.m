function options = setvartype(options, varargin)
% Set the type of the selected variables, or of all.
  matpca_require_form(any(nargin == [2, 3]), 'setvartype', 'this number of inputs');
  selection = matpca_find_names(cellstr(options.VariableNames), [{':'}, varargin]{end - 1});
  options.VariableTypes = cellstr(options.VariableTypes);
  options.VariableTypes(selection) = cellstr(varargin{end});
end
