function T = array2table(array, varargin)
% Create a table with one variable for each column.
  matpca_require_form(ismatrix(array) && ~istable(array), 'array2table', 'this input');
  variables = arrayfun(@(k) array(:, k), 1:size(array, 2), 'UniformOutput', false);
  T = matpca_make_table('array2table', variables, inputname(1, false), varargin);
end
