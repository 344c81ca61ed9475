function varargout = matpca_group_values(name, varargin)
% MATLAB's grp2idx, tabulate and crosstab. Numbers are sorted, and texts in order of appearance.
  [index, names, levels] = find_groups(varargin{1});
  is_present = ~isnan(index);
  switch name
    case 'grp2idx'
      varargout = {index, names, levels};
    case 'crosstab'
      [column_index, column_names] = find_groups(varargin{2});
      is_present &= ~isnan(column_index);
      subscripts = [index(is_present), column_index(is_present)];
      counts = accumarray(subscripts, 1, [numel(names), numel(column_names)]);
      expected = sum(counts, 2) * sum(counts, 1) / sum(counts(:));
      statistic = sum(((counts - expected) .^ 2 ./ expected)(:));
      varargout = {counts, statistic, gammainc(statistic / 2, prod(size(counts) - 1) / 2, 'upper')};
    case 'tabulate'
      % Positive integers are listed from 1, with those that do not occur.
      if isnumeric(levels) && all(levels >= 1 & levels == fix(levels))
        index(is_present) = levels(index(is_present));
        levels = (1:double(max(levels)))';
      end
      counts = accumarray(index(is_present), 1);
      frequencies = [counts, 100 * counts / sum(counts)];
      if isnumeric(levels)
        varargout = {[double(levels), frequencies]};
      else
        varargout = {[names, num2cell(frequencies)]};
      end
  end
end

function [index, names, levels] = find_groups(values)
  if ischar(values)
    values = cellstr(values);
  end
  values = values(:);
  index = NaN(size(values));
  if iscell(values)
    is_present = ~cellfun('isempty', values);
    [levels, ~, index(is_present)] = matpca_apply_set_function('unique', values(is_present), 'stable');
    names = levels;
  else
    is_present = ~isnan(values);
    [levels, ~, index(is_present)] = matpca_apply_set_function('unique', values(is_present));
    names = arrayfun(@num2str, levels, 'UniformOutput', false);
  end
end
