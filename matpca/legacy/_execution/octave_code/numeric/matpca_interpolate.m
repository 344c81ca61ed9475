function result = matpca_interpolate(name, varargin)
% MATLAB's interp1, in which the cubic methods extrapolate by default and the others give NaN.
  method_index = find(cellfun('isclass', varargin, 'char'), 1);
  if isempty(method_index)
    varargin{end + 1} = 'linear';
    method_index = numel(varargin);
  end
  method = lower(varargin{method_index});
  if method_index == numel(varargin)
    varargin{end + 1} = ifelse(any(strcmp(method, {'pchip', 'spline'})), 'extrap', NaN);
  end
  if method_index == 3
    values = varargin{1};
    varargin = [{1:ifelse(isvector(values), numel(values), rows(values))}, varargin];
  end
  [points, values, queries, ~, extrapolation] = varargin{:};
  if any(diff(sort(points)) == 0)
    error('MATLAB:griddedInterpolant:NonUniqueCompVecsPtsErrId', 'interp1: the sample points must be unique');
  end
  is_step = any(strcmp(method, {'next', 'previous'}));
  if is_step && ischar(extrapolation)
    error('matpca:legacy:Unsupported', 'interp1 with ''%s'' and ''extrap'' is not supported', method);
  end
  if ~all(isfinite(values(:))) && any(strcmp(method, {'pchip', 'spline'}))
    error('matpca:legacy:Unsupported', 'interp1 with ''%s'' is not supported for values that are not finite', method);
  end
  if isvector(values)
    values = values(:);
  end
  [points, order] = sort(points(:));
  value_shape = size(values);
  values = values(order, :);
  result = matpca_call_original(name, points, values, queries(:), method, extrapolation);
  % A sample is returned as it is, even beside a NaN.
  index = lookup(points, queries(:), 'm');
  result(index > 0, :) = values(index(index > 0), :);
  result(isnan(queries(:)), :) = NaN;
  if columns(values) == 1
    result = reshape(result, size(queries));
  else
    result = reshape(result, [ifelse(isvector(queries), numel(queries), size(queries)), value_shape(2:end)]);
  end
end
