function [sorted, order] = matpca_sort_rows(~, x, varargin)
% MATLAB's sortrows: stable sorts by each key column, from the last key to the first.
  keys = 1:columns(x);
  if ~isempty(varargin) && isnumeric(varargin{1})
    keys = double(varargin{1}(:)');
  end
  directions = {'ascend', 'descend'}(1 + (keys < 0));
  if ~isempty(varargin) && ~isnumeric(varargin{end})
    directions(:) = lower(cellstr(varargin{end}));
  end
  if ~ismatrix(x)
    error('MATLAB:sortrows:inputDimensionMismatch', 'sortrows: the input must have two dimensions');
  end
  order = (1:rows(x))';
  for k = numel(keys):-1:1
    column = x(order, abs(keys(k)));
    if iscell(column) && ~iscellstr(column)
      column = cellfun(@double, column);
    end
    [~, permutation] = sort(column, directions{k});
    order = order(permutation);
  end
  sorted = x(order, :);
end
