function outputs = matpca_call_stand_in(name, implementation, pattern, max_output_count, ...
                                        serves_library, output_count, inputs)
% Call IMPLEMENTATION if INPUTS match PATTERN, and otherwise fail: see numeric_forms.py.
% Octave's library may rely on Octave's meaning of NAME, so it gets the original function instead.
  outputs = cell(1, max(output_count, 1));
  if ~serves_library && is_original_expected(name)
    [outputs{:}] = matpca_call_original(name, inputs{:});
    return
  end
  converted = [inputs(1:min(1, end)), matpca_labels_to_char(inputs(2:end))];
  signature = '';
  for input = converted
    signature = [signature, encode_argument(input{1}), ' '];
  end
  if output_count <= max_output_count && ~isempty(regexp(signature, pattern, 'once'))
    [outputs{:}] = implementation(name, converted{:});
  elseif is_original_expected(name)
    [outputs{:}] = matpca_call_original(name, inputs{:});
  else
    descriptions = strjoin(cellfun(@describe_argument, converted, 'UniformOutput', false), ', ');
    suffix = ifelse(output_count > max_output_count, sprintf(' with %d outputs', output_count), '');
    error('matpca:legacy:Unsupported', '%s(%s)%s is not supported', name, descriptions, suffix);
  end
end

function is_expected = is_original_expected(name)
  is_expected = matpca_is_library_call(dbstack(3, '-completenames')) && ~isempty(matpca_get_original(name));
end

function code = encode_argument(value)
  if isobject(value)
    code = 'o';
    return
  end
  kinds = [isfloat(value) && isreal(value), iscomplex(value), isinteger(value), islogical(value), ...
           ischar(value), iscellstr(value), iscell(value), true];
  shapes = [size_equal(value, []), isscalar(value), isvector(value), ismatrix(value), true];
  code = ['fziltcko'(find(kinds, 1)), 'esvmn'(find(shapes, 1))];
  if kinds(5) && isrow(value) && all(value >= 'A' & value <= 'z')
    code = [code, ':', lower(value)];
  end
end

function text = describe_argument(value)
  if ischar(value) && isrow(value)
    text = ['''', value, ''''];
  elseif isobject(value)
    text = class(value);
  else
    text = [sprintf('%dx', size(value))(1:end - 1), ifelse(iscomplex(value), ' complex ', ' '), class(value)];
  end
end
