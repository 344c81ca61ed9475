function outputs = matpca_reduce_columns(name, x, parameter, flags, output_count)
% Return the OUTPUTS of MATLAB's statistic NAME for each column of the matrix X.
  omits_nan = any(strncmp(flags, 'omit', 4));
  includes_nan = any(strncmp(flags, 'include', 7));
  if ischar(x)
    x = double(x);
  end
  switch name
    case {'sum', 'prod', 'mean'}
      outputs = {compute_total(name, x, omits_nan, flags)};
    case {'any', 'all'}
      outputs = {apply_to_columns(name, x)};
    case {'max', 'min'}
      outputs = find_extremum(name, x, includes_nan);
    case 'bounds'
      outputs = [find_extremum('min', x, includes_nan)(1), find_extremum('max', x, includes_nan)(1)];
    case 'range'
      outputs = {max(x, [], 1) - min(x, [], 1)};
    case {'maxk', 'mink'}
      outputs = select_extrema(name, x, parameter);
    case {'cumsum', 'cumprod', 'cummax', 'cummin'}
      outputs = {accumulate_rows(name, x, omits_nan, includes_nan, any(strcmp(flags, 'reverse')))};
    case 'median'
      outputs = {compute_median(x, omits_nan)};
    case 'mode'
      outputs = compute_mode(x);
    case 'iqr'
      outputs = {interpolate_quantile(x, 0.75) - interpolate_quantile(x, 0.25)};
    case 'rms'
      if ~isfloat(x)
        x = double(x);
      end
      outputs = {sqrt(compute_mean(abs(x) .^ 2, omits_nan))};
    case 'geomean'
      if any(x(:) < 0)
        error('stats:geomean:BadData', 'geomean: X has negative values');
      end
      outputs = {exp(compute_mean(log(x), omits_nan))};
    case 'harmmean'
      outputs = {1 ./ compute_mean(1 ./ x, omits_nan)};
    case 'mad'
      average = ifelse(isequal(parameter, 1), @compute_median, @compute_mean);
      outputs = {average(abs(x - average(x, true)), true)};
    case 'moment'
      outputs = {compute_mean((x - compute_mean(x, false)) .^ parameter, false) * (parameter ~= 1)};
    case 'trimmean'
      outputs = {compute_trimmed_mean(x, parameter, any(strcmp(flags, 'floor')))};
    case 'tiedrank'
      outputs = {compute_ranks(x)};
    case {'skewness', 'kurtosis'}
      outputs = {compute_shape_statistic(name, x, isequal(parameter, 0))};
  end
  outputs = outputs(1:max(output_count, 1));
end

function row = apply_to_columns(name, x, varargin)
% Apply a built-in reduction along dimension 1. Octave's treat a 0x0 matrix as a column.
  row = builtin(name, x, 1, varargin{:})(:, 1:columns(x));
end

function total = compute_total(name, x, omits_nan, flags)
  is_native = any(strcmp(flags, 'native'));
  if any(strcmp(flags, 'double'))
    x = double(x);
  end
  if strcmp(name, 'mean')
    total = compute_mean(x, omits_nan);
    if is_native && isinteger(x)
      total = cast(total, class(x));
    end
    return
  end
  if omits_nan
    x(isnan(x)) = strcmp(name, 'prod');
  end
  total = apply_to_columns(name, x, {'native'}(is_native){:});
end

function average = compute_mean(x, omits_nan)
  counts = rows(x);
  if omits_nan
    is_nan = isnan(x);
    x(is_nan) = 0;
    counts -= apply_to_columns('sum', is_nan);
  end
  average = apply_to_columns('sum', x) ./ counts;
end

function outputs = find_extremum(name, x, includes_nan)
  [value, index] = builtin(name, x, [], 1);
  if includes_nan && isfloat(x)
    [has_nan, nan_index] = max(isnan(x), [], 1);
    value(has_nan) = NaN;
    index(has_nan) = nan_index(has_nan);
  end
  outputs = {value, index};
end

function outputs = select_extrema(name, x, count)
  [~, index] = sort(x, 1, ifelse(strcmp(name, 'maxk'), 'descend', 'ascend'));
  offsets = (0:columns(x) - 1) * rows(x);
  [~, nan_last] = sort(isnan(x(index + offsets)), 1);
  index = index(nan_last + offsets)(1:min(count, end), :);
  outputs = {reshape(x(index + offsets), size(index)), index};
end

function x = accumulate_rows(name, x, omits_nan, includes_nan, is_reversed)
  if is_reversed
    x = flipud(accumulate_rows(name, flipud(x), omits_nan, includes_nan, false));
  elseif any(strcmp(name, {'cummax', 'cummin'}))
    follows_nan = includes_nan & cumsum(isnan(x), 1) > 0;
    x = builtin(name, x, 1);
    if any(follows_nan(:))
      x(follows_nan) = NaN;
    end
  elseif isinteger(x) && strcmp(name, 'cumsum')
    x = builtin('cumsum', x, 1, 'native');
  elseif isinteger(x)
    for k = 2:rows(x)
      x(k, :) .*= x(k - 1, :);
    end
  else
    if omits_nan
      x(isnan(x)) = strcmp(name, 'cumprod');
    end
    x = builtin(name, x, 1);
  end
end

function [below, above, fraction] = get_neighbors(x, probability)
% Return the sorted values on each side of a quantile of each column, ignoring NaN.
  counts = apply_to_columns('sum', ~isnan(x));
  sorted = [sort(x, 1); NaN(isempty(x), columns(x))];
  position = max(min(counts * probability + 0.5, counts), 1);
  offsets = (0:columns(x) - 1) * rows(sorted);
  below = reshape(sorted(floor(position) + offsets), 1, []);
  above = reshape(sorted(ceil(position) + offsets), 1, []);
  fraction = mod(position, 1);
end

function value = interpolate_quantile(x, probability)
  [below, above, fraction] = get_neighbors(x, probability);
  value = ifelse(below == above, below, (1 - fraction) .* below + fraction .* above);
end

function middle = compute_median(x, omits_nan)
  if isfloat(x)
    middle = interpolate_quantile(full(x), 0.5);
    middle(~omits_nan & any(isnan(x), 1)) = NaN;
    return
  end
  if any(abs(x(:)) > flintmax / 2)
    error('matpca:legacy:Unsupported', 'the median of integers above 2^52 is not supported');
  end
  middle = interpolate_quantile(double(x), 0.5);
  middle(isnan(middle)) = 0;
  middle = cast(middle, class(x));
end

function outputs = compute_mode(x)
  values = zeros(1, columns(x), class(x));
  frequencies = zeros(1, columns(x));
  for k = 1:columns(x)
    sorted = sort(x(~isnan(x(:, k)), k));
    if ~isempty(sorted)
      last_indices = find([sorted(1:end - 1) ~= sorted(2:end); true]);
      [frequencies(k), run] = max(diff([0; last_indices]));
      values(k) = sorted(last_indices(run));
    elseif isfloat(x)
      values(k) = NaN;
    end
  end
  outputs = {values, frequencies};
end

function average = compute_trimmed_mean(x, percent, rounds_down)
  counts = apply_to_columns('sum', ~isnan(x));
  trimmed = counts * percent / 200;
  trimmed = ifelse(rounds_down, floor(trimmed), ceil(trimmed - 0.5));  % A half rounds down.
  x = sort(x, 1);
  x((1:rows(x))' <= trimmed | (1:rows(x))' > counts - trimmed) = NaN;
  average = compute_mean(x, true);
end

function ranks = compute_ranks(x)
  ranks = NaN(size(x), class(x));
  for k = 1:columns(x)
    is_present = ~isnan(x(:, k));
    values = x(is_present, k);
    at_most = lookup(sort(values), values);
    at_least = lookup(sort(-values), -values);
    ranks(is_present, k) = (at_most + numel(values) - at_least + 1) / 2;
  end
end

function value = compute_shape_statistic(name, x, corrects_bias)
  n = apply_to_columns('sum', ~isnan(x));
  x = x - compute_mean(x, true);
  order = 3 + strcmp(name, 'kurtosis');
  value = compute_mean(x .^ order, true) ./ compute_mean(x .^ 2, true) .^ (order / 2);
  if corrects_bias
    n(n < order) = NaN;
    if order == 3
      value .*= sqrt(n .* (n - 1)) ./ (n - 2);
    else
      value = 3 + ((n + 1) .* value - 3 * (n - 1)) .* (n - 1) ./ ((n - 2) .* (n - 3));
    end
  end
end
