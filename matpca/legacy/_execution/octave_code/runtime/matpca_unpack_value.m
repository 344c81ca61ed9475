function value = matpca_unpack_value(value)
% Restore large cell arrays, and text sent as bytes because Octave truncates SciPy's non-ASCII text.
  if iscell(value)
    for k = find(~cellfun('isreal', value(:)))'
      value{k} = matpca_unpack_value(value{k});
    end
  elseif isfield(value, 'matpca_text')
    value = char(value.matpca_text);
  elseif isfield(value, 'matpca_is_number')
    cells = cell(size(value.is_text));
    cells(value.matpca_is_number) = num2cell(value.numbers);
    cells(value.is_text) = mat2cell(char(value.bytes(:)'), 1, value.lengths);
    cells(cellfun('isempty', cells)) = {''};
    value = cells;
  elseif isstruct(value) && isscalar(value)
    value = structfun(@matpca_unpack_value, value, 'UniformOutput', false);
  end
end
