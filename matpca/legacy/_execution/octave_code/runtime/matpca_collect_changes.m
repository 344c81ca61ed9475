function changes = matpca_collect_changes(watched, check_all)
% Return the base variables that changed since the last call, as rows of {name, exists, value}.
% Unless CHECK_ALL, only new variables and those in WATCHED are compared.
  persistent snapshot = struct();
  mlock();
  % Octave assigns to ans the value of an expression that evalin evaluates, unless it is a variable.
  evalin('base', 'matpca_names = builtin(''who'');');
  names = evalin('base', 'matpca_names;');
  evalin('base', 'builtin(''clear'', ''-v'', ''matpca_names'');');
  changes = cell(0, 3);
  present = cell2struct(cell(numel(names), 1), names(:), 1);
  snapshot_names = __fieldnames__(snapshot);
  for name = snapshot_names(~isfield(present, snapshot_names))(:)'
    snapshot = rmfield(snapshot, name{1});
    changes(end + 1, :) = {name{1}, false, []};
  end
  if ~check_all
    is_new = ~isfield(snapshot, names);
    names = [names(is_new)(:); watched(isfield(present, watched) & isfield(snapshot, watched))(:)];
  end
  for name = names(:)'
    value = evalin('base', [name{1} ';']);
    if ~isfield(snapshot, name{1}) || ~is_same_value(snapshot.(name{1}), value)
      snapshot.(name{1}) = value;
      changes(end + 1, :) = {name{1}, true, value};
      % A request is limited to 2 GB.
      if sizeof(changes) > 1e8
        matpca_send_request('changes', changes);
        changes = cell(0, 3);
      end
    end
  end
end

function is_equal = is_same_value(old, new)
  if ~strcmp(class(old), class(new))
    is_equal = false;
  elseif isobject(old)
    is_equal = is_same_value(matpca_pack_value(old), matpca_pack_value(new));
  elseif (isnumeric(old) || islogical(old) || ischar(old)) && ~issparse(old)
    is_equal = size_equal(old, new) && all((old == new | (old ~= old & new ~= new))(:));
  elseif iscell(old)
    is_equal = size_equal(old, new) && are_equal_cells(old(:), new(:));
  else
    % sizeof distinguishes {'a'} from {97}, which isequaln does not.
    try
      is_equal = sizeof(old) == sizeof(new) && isequaln(old, new);
    catch
      is_equal = false;
    end
  end
end

function is_equal = are_equal_cells(old, new)
% Compare numbers and strings in vectorized form: isequaln is slow on large cell arrays.
  is_number = are_scalar_doubles(old) & are_scalar_doubles(new);
  rest = ~is_number & ~strcmp(old, new);
  is_equal = is_same_value([old{is_number}], [new{is_number}]);
  for k = find(rest)'
    if ~is_equal
      return
    end
    is_equal = is_same_value(old{k}, new{k});
  end
end

function is_scalar_double = are_scalar_doubles(cells)
  is_scalar_double = cellfun('isclass', cells, 'double') & cellfun('numel', cells) == 1;
end
