function encoded = matpca_trace_encode(value, is_event_list)
% Encode VALUE as real arrays, cell arrays and structs, which every MAT-file reader loads alike.
  if nargin > 1
    encoded = encode_each(value);
  elseif isa(value, 'table')
    names = value.Properties.VariableNames;
    columns = cellfun(@(name) value.(name), names, 'UniformOutput', false);
    if ~isempty(value.Properties.RowNames)
      names{end + 1} = 'Row';
      columns{end + 1} = value.Properties.RowNames;
    end
    encoded = struct('columns', {encode_each(columns)}, 'names', encode_texts(names));
  elseif isa(value, 'string') || isa(value, 'categorical') || isa(value, 'matpca_labels')
    encoded = encode_texts(cellstr(value));
    encoded.is_char = numel(value) == 1;
  elseif isa(value, 'containers.Map')
    names = cellfun(@num2str, keys(value), 'UniformOutput', false);
    encoded = struct('fields', {encode_each(values(value))}, 'names', encode_texts(names));
  elseif isobject(value) || isa(value, 'function_handle')
    encoded = struct('class_name', uint8(class(value)));
  elseif ischar(value)
    if size(value, 1) > 1
      encoded = encode_texts(cellstr(value(:, :)));
    else
      encoded = encode_texts({value});
      encoded.is_char = true;
    end
  elseif iscellstr(value) && ~isempty(value) && all(cellfun('size', value(:), 1) <= 1)
    encoded = encode_texts(value);
  elseif iscell(value)
    if ~isempty(value) && all(is_plain(value(:)) & cellfun('prodofsize', value(:)) == 1)
      encoded = struct('numbers', reshape(full([value{:}]), size(value)));
    else
      encoded = struct('items', {encode_each(value)});
    end
  elseif isstruct(value) && isscalar(value)
    encoded = struct('fields', {encode_each(struct2cell(value))}, 'names', encode_texts(fieldnames(value)));
  elseif isstruct(value)
    encoded = struct('items', {encode_each(num2cell(value))});
  elseif ~isnumeric(value) && ~islogical(value)
    encoded = struct('class_name', uint8(class(value)));
  elseif ~isreal(value)
    encoded = struct('real_part', real(value), 'imaginary_part', imag(value));
  elseif issparse(value)
    encoded = double(value);
  else
    encoded = value;
  end
end

function mask = is_plain(values)
  mask = cellfun('isclass', values, 'double') & cellfun('isreal', values);
end

function values = encode_each(values)
  for index = reshape(find(~is_plain(values)), 1, [])
    values{index} = matpca_trace_encode(values{index});
  end
end

function encoded = encode_texts(texts)
% Octave holds text as UTF-8, and MATLAB as UTF-16.
  if builtin('exist', 'OCTAVE_VERSION', 'builtin') == 0
    texts = cellfun(@(text) unicode2native(text(:)', 'UTF-8'), texts, 'UniformOutput', false);
  end
  lengths = cellfun('prodofsize', texts);
  encoded = struct('utf8', uint8([texts{lengths > 0}]), 'lengths', lengths, 'is_char', false);
end
