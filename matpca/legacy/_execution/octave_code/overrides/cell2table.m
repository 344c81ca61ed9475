function T = cell2table(cells, varargin)
% Create a table with one variable for each column. Rows of one class and width are concatenated.
  matpca_require_form(iscell(cells) && ismatrix(cells), 'cell2table', 'this input');
  variables = num2cell(cells, 1);
  for k = find(~cellfun(@iscellstr, variables))
    column = variables{k};
    is_number = cellfun(@isnumeric, column) | cellfun(@islogical, column);
    is_uniform = all(is_number) || all(cellfun('isclass', column, class(column{1})));
    extents = cell2mat(cellfun(@(value) size(value)(1:2), column, 'UniformOutput', false));
    if is_uniform && all(all(extents == [1, extents(1, 2)]))
      variables{k} = vertcat(column{:});
    end
  end
  T = matpca_make_table('cell2table', variables, inputname(1, false), varargin);
end
