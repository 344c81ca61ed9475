function distances = matpca_compute_distances(name, x, varargin)
% MATLAB's pdist and pdist2, from differences: expanding the squares would cancel digits.
  y = x;
  if strcmp(name, 'pdist2')
    y = varargin{1};
    varargin(1) = [];
  end
  if columns(x) ~= columns(y)
    error('stats:pdist2:SizeMismatch', 'pdist2: X has %d columns, but Y has %d', columns(x), columns(y));
  end
  options = {'euclidean', 2};
  options(1:numel(varargin)) = varargin;
  [metric, exponent] = deal(lower(options{1}), options{2});
  switch metric
    case 'seuclidean'
      scale = sqrt(compute_variances(x));
      [x, y] = deal(x ./ scale, y ./ scale);
    case 'mahalanobis'
      factor = chol(cov(x(~any(isnan(x), 2), :)));
      [x, y] = deal(x / factor, y / factor);
    case 'correlation'
      [x, y] = deal(x - mean(x, 2), y - mean(y, 2));
  end
  if any(strcmp(metric, {'cosine', 'correlation'}))
    [x, y] = deal(x ./ sqrt(sumsq(x, 2)), y ./ sqrt(sumsq(y, 2)));
  end

  [x, y] = deal(full(x'), full(y'));
  result_class = class([x([]), y([])]);
  if strcmp(name, 'pdist')
    distances = zeros(1, columns(x) * (columns(x) - 1) / 2, result_class);
    offset = 0;
    for k = 1:columns(x) - 1
      distances(offset + (1:columns(x) - k)) = measure_columns(x(:, k + 1:end) - x(:, k), metric, exponent);
      offset += columns(x) - k;
    end
    return
  end
  is_swapped = columns(x) < columns(y);
  if is_swapped
    [x, y] = deal(y, x);
  end
  distances = zeros(columns(x), columns(y), result_class);
  for k = 1:columns(y)
    distances(:, k) = measure_columns(x - y(:, k), metric, exponent);
  end
  if is_swapped
    distances = distances';
  end
end

function variances = compute_variances(x)
  variances = mean((x - mean(x, 1, 'omitnan')) .^ 2, 1, 'omitnan') ./ (1 - 1 ./ sum(~isnan(x), 1));
end

function lengths = measure_columns(differences, metric, exponent)
  switch metric
    case 'squaredeuclidean'
      lengths = sumsq(differences, 1);
    case {'cosine', 'correlation'}
      lengths = sumsq(differences, 1) / 2;
    case 'cityblock'
      lengths = sum(abs(differences), 1);
    case 'chebychev'
      lengths = max(abs(differences), [], 1) + 0 ./ ~any(isnan(differences), 1);
    case 'hamming'
      lengths = sum(abs(sign(differences)), 1) / rows(differences);
    case 'minkowski'
      lengths = norm(differences, exponent, 'columns');
    otherwise
      lengths = sqrt(sumsq(differences, 1));
  end
end
