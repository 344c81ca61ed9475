function value = matpca_pack_value(value)
% Convert VALUE to a form that Octave saves and SciPy loads without loss.
  % Objects come first: a third-party class may overload iscell, ischar or isnumeric.
  if isobject(value) && ismethod(value, 'matpca_to_builtin')
    value = matpca_pack_value(matpca_to_builtin(value));
  elseif isobject(value)
    value = struct('matpca_opaque', class(value));
  elseif iscell(value) && numel(value) > 100
    value = pack_large_cell(value);
  elseif iscell(value)
    value = pack_cells(value);
  elseif isstruct(value)
    if numfields(value) > 0
      value = reshape(cell2struct(pack_cells(struct2cell(value)), fieldnames(value), 1), size(value));
    end
  elseif ischar(value)
    value = struct('matpca_text', uint8(value));
  elseif ~(isnumeric(value) || islogical(value)) || sizeof(value) >= 1.9e9
    value = struct('matpca_opaque', class(value));
  elseif iscomplex(value)
    value = struct('matpca_real', real(value), 'matpca_imag', imag(value));
  elseif issparse(value)
    value = double(value);
  end
end

function value = pack_cells(value)
  is_plain = cellfun('isreal', value) & ~cellfun(@issparse, value) & cellfun(@sizeof, value) < 1.9e9;
  is_text = cellfun('isclass', value, 'char');
  is_plain(is_text) = cellfun(@(text) all(uint8(text(:)) < 128), value(is_text));
  for k = find(~is_plain(:))'
    try
      value{k} = matpca_pack_value(value{k});
    catch
      value{k} = struct('matpca_opaque', 'MATLAB object');  % Octave loads these as undefined values.
    end
  end
end

function packed = pack_large_cell(cells)
% Pack the numbers of CELLS into one vector and the strings into another, for speed.
  is_number = cellfun('isclass', cells, 'double') & cellfun('numel', cells) == 1 & cellfun('isreal', cells);
  is_text = cellfun('isclass', cells, 'char') & cellfun('size', cells, 1) <= 1 & cellfun('ndims', cells) == 2;
  packed.matpca_is_number = is_number;
  packed.is_text = is_text;
  packed.numbers = full([cells{is_number}]);
  packed.bytes = uint8([cells{is_text}]);
  packed.lengths = cellfun('numel', cells(is_text));
  packed.rest = pack_cells(cells(~is_number & ~is_text));
end
