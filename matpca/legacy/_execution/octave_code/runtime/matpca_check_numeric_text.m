function matpca_check_numeric_text(file, delimiter = '', first_row = 0, first_column = 0)
% Fail, as MATLAB's dlmread does, if FILE has a word from the 0-based offsets on. Octave reads 0.
  if ~ischar(file) || ~isnumeric(first_row) || ~isnumeric(first_column) || ~builtin('exist', file, 'file')
    return
  end
  file_id = builtin('fopen', file);
  text = fread(file_id, Inf, '*char')';
  fclose(file_id);
  text(text > 127) = 'x';
  line_ends = [0, find(text == "\n"), numel(text)];
  offsets = regexp(text, '(?<![\w.])(?!(nan|inf|infinity|[ij])\>)[a-z]', 'start', 'ignorecase');
  row_indices = lookup(line_ends, offsets - 1) - 1;
  last_indices = [Inf, Inf];
  if numel(first_row) == 4  % A range.
    [first_row, first_column, last_indices] = deal(first_row(1), first_row(2), first_row(3:4));
  end
  separator = ifelse(isempty(delimiter), '\s*[,;]\s*|\s+', regexptranslate('escape', sprintf(delimiter)));
  for k = find(row_indices >= first_row & row_indices <= last_indices(1))
    prefix = regexprep(text(line_ends(row_indices(k) + 1) + 1:offsets(k) - 1), '^ +', '');
    column_index = numel(regexp(prefix, separator));
    if column_index >= first_column && column_index <= last_indices(2)
      error('MATLAB:textscan:handleErrorAndShowInfo', ...
            'row %d, field %d of the file is not a number', row_indices(k) + 1, column_index + 1);
    end
  end
end
