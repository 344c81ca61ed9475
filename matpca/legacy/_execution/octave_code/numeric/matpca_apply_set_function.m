function varargout = matpca_apply_set_function(name, a, varargin)
% MATLAB's set functions. Indices are columns, and are those of first occurrences.
  b = a([]);
  if ~strcmp(name, 'unique')
    b = varargin{1};
    varargin(1) = [];
  end
  if iscell(a) || iscell(b)
    [a, b] = deal(to_cell(a), to_cell(b));
  end
  flags = lower(varargin);
  by_rows = any(strcmp(flags, 'rows')) && ~iscell(a);
  if strcmp(name, 'ismember') && isinteger(a) ~= isinteger(b)
    [a, b] = deal(double(a), double(b));  % Concatenation would round.
  end
  if strcmp(name, 'ismember') && ~by_rows && ~iscell(a) && isreal(a) && isreal(b) && nargout < 2
    varargout = {matpca_call_original('ismember', a, b)};
    return
  end
  is_row = isrow(a) && (isrow(b) || any(strcmp(name, {'unique', 'setdiff'})));
  shape = size(a);
  if by_rows
    shape = [rows(a), 1];
  else
    [a, b] = deal(a(:), b(:));
  end
  items = [a; b];
  [order, groups, starts] = group_rows(items);
  count = rows(a);
  % For each group of equal items, the index in ITEMS of its first one, and of its first one in B.
  first = order(starts);
  first_in_b = zeros(size(first));
  first_in_b(groups(end:-1:count + 1)) = rows(items):-1:count + 1;
  switch name
    case 'ismember'
      index = reshape(max(first_in_b(groups(1:count)) - count, 0), shape);
      varargout = {index > 0, index};
      return
    case {'unique', 'union'}
      selected = (1:numel(first))';
    case 'intersect'
      selected = find(first <= count & first_in_b);
    case 'setdiff'
      selected = find(~first_in_b);
    case 'setxor'
      selected = find(first > count | ~first_in_b);
  end
  if any(strcmp(flags, 'stable'))
    [~, permutation] = sort(first(selected));
    selected = selected(permutation);
  elseif any(strcmp(flags, 'last'))
    first(groups) = 1:count;
  end
  index = first(selected)(:);
  varargout = {items(index, :), index(index <= count)(:), index(index > count)(:) - count};
  if is_row && ~by_rows
    varargout{1} = varargout{1}.';
  end
  if strcmp(name, 'unique')
    positions = zeros(size(first));
    positions(selected) = 1:numel(selected);
    varargout{3} = positions(groups)(:);
  elseif strcmp(name, 'intersect')
    varargout{3} = first_in_b(selected)(:) - count;
  end
end

function cells = to_cell(value)
  if iscell(value)
    cells = value;
  elseif ischar(value) && rows(value) > 1
    cells = cellstr(value);
  elseif ischar(value)
    cells = {value};
  else
    cells = {};
  end
end

function [order, groups, starts] = group_rows(items)
% Sort the rows of ITEMS stably. Return each row's group of equal rows, and where each group starts.
  [sorted, order] = matpca_sort_rows('sortrows', items);
  starts = true(size(order));
  if iscell(items)
    is_empty = cellfun('isempty', sorted);
    starts(2:end) = ~(strcmp(sorted(1:end - 1), sorted(2:end)) | (is_empty(1:end - 1) & is_empty(2:end)));
  else
    starts(2:end) = any(sorted(1:end - 1, :) ~= sorted(2:end, :), 2);
  end
  groups = order;
  groups(order) = cumsum(starts);
end
