function result = matpca_compute_dispersion(name, x, weight = 0, dimension = [])
% MATLAB's std, var or cov of X for WEIGHT 0 or 1, or {} for a form that matpca must compute.
  result = {};
  if isempty(weight)
    weight = 0;
  end
  if ~(isfloat(x) && isreal(weight) && isscalar(weight) && (weight == 0 || weight == 1) && isnumeric(dimension))
    return
  end
  is_covariance = name(1) == 'c';
  if nargin < 4 && (isvector(x) || size_equal(x, []))
    x = x(:);
    dimension = 1;
  elseif nargin < 4 && ismatrix(x)
    dimension = 1;
  elseif is_covariance || ~isscalar(dimension) || isempty(x)
    return
  end
  count = size(x, dimension);
  if issparse(x)
    x = full(x);
  end
  x = x - sum(x, dimension) / count;
  divisor = max(count - 1 + weight, count > 0);
  if is_covariance
    result = {x' * x / divisor};
  elseif name(1) == 'v'
    result = {sumsq(x, dimension) / divisor};
  else
    result = {sqrt(sumsq(x, dimension) / divisor)};
  end
end
