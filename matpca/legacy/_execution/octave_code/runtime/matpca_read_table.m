function T = matpca_read_table(name, pairs, formats)
% Read the file NAME as a table. FORMATS is empty, or the type and the options of each variable.
  [names, columns, row_names, types] = matpca_send_request('readtable', name, formats, pairs{:});
  for k = 1:numel(columns)
    switch types{k}
      case {'datetime', 'duration', 'string'}
        columns{k}(cellfun('isempty', columns{k})) = {[]};
        columns{k} = feval(ifelse(strcmp(types{k}, 'string'), 'string', 'matpca_dates'), columns{k});
      case {'categorical', 'single', 'logical'}
        columns{k} = feval(types{k}, columns{k});
    end
  end
  T = table(columns{:}, 'VariableNames', names, 'RowNames', row_names);
end
