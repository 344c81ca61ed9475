function [value, has_objects] = matpca_restore_objects(value)
% Restore the tables, strings and categorical arrays in VALUE that save converted to structs.
  has_objects = isfield(value, 'matpca_class');
  if iscell(value)
    for k = find(cellfun('isclass', value, 'struct') | cellfun('isclass', value, 'cell'))(:)'
      [value{k}, is_restored] = matpca_restore_objects(value{k});
      has_objects |= is_restored;
    end
  elseif isstruct(value) && ~has_objects
    [fields, has_objects] = matpca_restore_objects(struct2cell(value));
    if has_objects
      value = reshape(cell2struct(fields, fieldnames(value), 1), size(value));
    end
  elseif has_objects
    switch value.matpca_class
      case 'table'
        value = table(matpca_restore_objects(value.columns){:}, 'VariableNames', value.names, 'RowNames', value.row_names);
      case 'categorical'
        value = categorical(value.texts, value.levels);
      otherwise
        value = feval(value.matpca_class, value.texts);
    end
  end
end
