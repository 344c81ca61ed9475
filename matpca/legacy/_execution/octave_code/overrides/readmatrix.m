function matrix = readmatrix(name, varargin)
% readmatrix, with name-value pairs or the struct of detectImportOptions.
  if isempty(varargin) || ~isstruct(varargin{1})
    matrix = matpca_send_request('readmatrix', name, varargin{:});
    return
  end
  T = readtable(name, varargin{:});
  is_numeric = all(cellfun(@isfloat, matpca_get_columns(T)));
  matpca_require_form(is_numeric, 'readmatrix', 'import options that select text variables');
  matrix = table2array(T);
end
