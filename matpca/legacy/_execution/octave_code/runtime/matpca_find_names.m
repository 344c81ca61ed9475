function indices = matpca_find_names(names, selection)
% Return the indices of the NAMES that SELECTION selects by name, index, mask or colon, as a row.
  if isnumeric(selection) || islogical(selection) || (ischar(selection) && strcmp(selection, ':'))
    indices = reshape((1:numel(names))(selection), 1, []);
    return
  end
  is_text = ischar(selection) || iscellstr(selection) || isstring(selection);
  matpca_require_form(is_text, 'table', ['selection by a ' class(selection)]);
  selection = cellstr(selection);
  indices = matpca_find_texts(selection(:)', names);
  if ~all(indices)
    error('matpca:legacy:NoSuchVariable', 'the table has no ''%s''; it has %s', ...
          selection{find(~indices, 1)}, strjoin(names(:)', ', '));
  end
end
