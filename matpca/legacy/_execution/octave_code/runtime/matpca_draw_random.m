function outputs = matpca_draw_random(name, inputs, stack)
% Call the random function NAME on the stream that Python owns. STACK is that of its caller.
% Small draws come from a lookahead of the stream. NAME 'synchronize' reports them to Python.
  persistent uniforms = [];
  persistent normals = [];       % The normal value that starts at each offset,
  persistent end_offsets = [];   % and the offset after it.
  persistent offsets = [0 0];    % Of rand, and of randn if it has a generator of its own.
  persistent normal_index = 1;   % The element of OFFSETS that randn advances.
  persistent library_function = '';
  mlock();

  if strcmp(name, 'synchronize')
    library_function = '';
    if ~any(offsets)
      return
    end
  elseif matpca_is_library_call(stack) || any(strcmp(name, {'rande', 'randg', 'randp'}))
    caller = find_library_function(name, stack);
    if ~strcmp(caller, library_function)
      seed = matpca_draw_random('library', {caller}, []);
      for generator = {'rand', 'randn', 'rande', 'randg', 'randp'}
        builtin(generator{1}, 'state', seed{1});
      end
      library_function = caller;
    end
    outputs = call_original(name, inputs);
    return
  else
    shape = get_plain_shape(name, inputs);
    count = prod(shape);
    if isempty(shape)
      values = [];
    elseif strcmp(name, 'randn') || strcmp(name, 'normrnd')
      [values, offsets(normal_index)] = take_normals(normals, end_offsets, offsets(normal_index), count);
    elseif offsets(1) + count <= numel(uniforms)
      values = uniforms(offsets(1) + (1:count));
      offsets(1) += count;
    else
      values = [];
    end
    if ~isempty(values)
      outputs = {transform_values(name, inputs, reshape(values, shape))};
      return
    end
  end

  % Python advances the stream even if the call fails, so discard the lookahead first.
  consumed_offsets = offsets;
  offsets = [0 0];
  uniforms = normals = end_offsets = [];
  library_function = '';
  [outputs, uniforms, normals, end_offsets, normal_index] = ...
      matpca_send_request('random', consumed_offsets, name, inputs);
end

function shape = get_plain_shape(name, inputs)
% Return the size of the result, or [] unless the arguments are valid doubles and the usual ones.
  shape = [];
  if ~all(cellfun('isclass', inputs, 'double') & cellfun('isreal', inputs))
    return
  end
  is_scalar = cellfun('numel', inputs) == 1;
  switch name
    case {'rand', 'randn'}
      size_index = 1;
    case 'randi'
      if isempty(inputs) || ~is_plain_range(inputs{1})
        return
      end
      size_index = 2;
    case 'normrnd'
      if numel(inputs) < 2 || ~all(is_scalar(1:2)) || inputs{2} < 0
        return
      end
      size_index = 3;
    case 'unifrnd'
      if numel(inputs) < 2 || ~all(is_scalar(1:2)) || inputs{1} > inputs{2}
        return
      end
      size_index = 3;
    case 'randperm'
      if isscalar(inputs) && is_scalar && inputs{1} >= 1 && inputs{1} == fix(inputs{1})
        shape = [1 inputs{1}];
      end
      return
    otherwise
      return
  end
  if numel(inputs) < size_index
    shape = [1 1];
  elseif all(is_scalar(size_index:end)) || (numel(inputs) == size_index && isrow(inputs{end}))
    sizes = [inputs{size_index:end}];
    if isscalar(sizes)
      sizes(2) = sizes;
    end
    if all(sizes >= 1 & sizes == fix(sizes))
      shape = sizes;
    end
  end
end

function is_plain = is_plain_range(bounds)
  if isscalar(bounds)
    bounds = [1 bounds];
  end
  is_plain = numel(bounds) == 2 && all(bounds == fix(bounds) & abs(bounds) < 2^53) ...
             && bounds(1) <= bounds(2) && bounds(2) - bounds(1) < 2^31;
end

function [values, offset] = take_normals(normals, end_offsets, start_offset, count)
% Return the COUNT normal values after START_OFFSET, or [] if the lookahead ends before them.
  values = [];
  offset = start_offset;
  while offset + count - numel(values) <= numel(normals)
    % Take the values up to the first that consumes more than one position.
    indices = offset + (1:count - numel(values));
    indices = indices(1:min([find(end_offsets(indices) ~= indices, 1), end]));
    values = [values, normals(indices)];
    offset = end_offsets(indices(end));
    if numel(values) == count && offset <= numel(normals)
      return
    elseif numel(values) == count
      break
    end
  end
  values = [];
  offset = start_offset;
end

function values = transform_values(name, inputs, values)
  switch name
    case 'randi'
      low = 1;
      if ~isscalar(inputs{1})
        low = inputs{1}(1);
      end
      values = low + floor(values * (inputs{1}(end) - low + 1));
    case 'randperm'
      [~, values] = sort(values);
    case 'normrnd'
      values = values * inputs{2} + inputs{1};
    case 'unifrnd'
      values = inputs{1} + (inputs{2} - inputs{1}) * values;
  end
end

function name = find_library_function(name, stack)
% Return the library function that the user's code called, or NAME if it called that directly.
  for index = 1:numel(stack)
    if ~matpca_is_library_call(stack(index))
      return
    elseif ~strncmp(stack(index).name, 'matpca_', 7)
      name = stack(index).name;
    end
  end
end

function outputs = call_original(name, inputs)
% Call Octave's function. A call that sets a generator's state has no output.
  if numel(inputs) == 2 && ischar(inputs{1})
    outputs = {};
    matpca_call_original(name, inputs{:});
  else
    outputs = {matpca_call_original(name, inputs{:})};
  end
end
