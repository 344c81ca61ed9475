function varargout = matpca_reduce(name, x, varargin)
% Apply the statistic NAME along the dimensions of X that MATLAB's arguments select.
  is_flag = cellfun('isclass', varargin, 'char');
  flags = lower(varargin(is_flag));
  numbers = varargin(~is_flag);
  if strncmp(name, 'nan', 3)
    name = name(4:end);
    flags{end + 1} = 'omitnan';
  end
  is_extremum = any(strcmp(name, {'max', 'min'}));
  % These take one argument before the dimensions.
  parameter = [];
  if ~isempty(numbers) && (is_extremum || any(strcmp(name, {'kurtosis', 'mad', 'maxk', 'mink', 'moment', 'skewness', 'trimmean'})))
    parameter = numbers{1};
    numbers(1) = [];
  end
  if is_extremum && ~size_equal(parameter, [])
    varargout = {compare_elements(name, x, parameter, flags)};
    return
  end

  if any(strcmp(flags, 'all'))
    dimensions = 1:ndims(x);
  elseif ~isempty(numbers)
    dimensions = sort(double(numbers{1}(:)'));
  elseif size_equal(x, []) && ~is_extremum && ~strncmp(name, 'cum', 3)
    dimensions = [1 2];
  else
    dimensions = [find(size(x) ~= 1, 1), 1](1);
  end
  if isempty(dimensions) || any(dimensions < 1 | mod(dimensions, 1) ~= 0) || any(diff(dimensions) == 0)
    error('MATLAB:getdimarg:invalidDim', '%s: the dimensions must be distinct positive integers', name);
  end
  if is_extremum && nargout > 1 && numel(dimensions) > 1 && ~any(strcmp(flags, 'all'))
    error('matpca:legacy:Unsupported', 'the indices of %s along several dimensions are not supported', name);
  end

  shape = size(x, 1:max(ndims(x), dimensions(end)));
  others = 1:numel(shape);
  others(dimensions) = [];
  order = [dimensions, others];
  if ~issorted(order)
    x = permute(x, order);
  end
  x = reshape(x, prod(shape(dimensions)), prod(shape(others)));
  varargout = matpca_reduce_columns(name, x, parameter, flags, nargout);
  for k = 1:numel(varargout)
    shape(dimensions) = 1;
    shape(dimensions(1)) = rows(varargout{k});
    varargout{k} = reshape(varargout{k}, shape(order));
    if ~issorted(order)
      varargout{k} = ipermute(varargout{k}, order);
    end
  end
end

function result = compare_elements(name, left, right, flags)
  result = feval(name, left, right);
  if isfloat(result) && any(strncmp(flags, 'include', 7))
    result(isnan(left) | isnan(right)) = NaN;
  end
end
