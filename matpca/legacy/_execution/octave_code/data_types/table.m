classdef table
% A table. A form that is not implemented here raises matpca:legacy:Unsupported.
  properties
    names = cell(1, 0);
    columns = cell(1, 0);
    row_names = {};
    % The height, which a table keeps when it has no variables.
    row_count = 0;
    % The class, which identifies an object that save has converted to a struct.
    matpca_class = 'table';
  end
  methods
    function T = table(varargin)
      [last, options] = split_options('table', varargin, {'VariableNames', 'RowNames', 'Size', 'VariableTypes'});
      T.columns = reshape(varargin(1:last), 1, []);
      if isfield(options, 'Size') || isfield(options, 'VariableTypes')
        matpca_require_form(last == 0, 'table', 'Size together with variables');
        T.columns = preallocate_columns(options.Size, cellstr(options.VariableTypes));
      end
      T.names = matpca_number_names('Var', numel(T.columns));
      for k = 1:last * ~isfield(options, 'VariableNames')
        if isvarname(name = inputname(k, false))
          T.names{k} = name;
        end
      end
      if ~isempty(T.columns)
        T.row_count = size(T.columns{1}, 1);
      elseif isfield(options, 'RowNames')
        T.row_count = numel(options.RowNames);
      end
      for name = {'VariableNames', 'RowNames'}(isfield(options, {'VariableNames', 'RowNames'}))
        T = set_property(T, name{1}, options.(name{1}));
      end
      T = validate(T);
    end

    function varargout = subsref(T, index)
      name = matpca_to_char(index(1).subs);
      if ~strcmp(index(1).type, '.')
        matpca_require_form(numel(index(1).subs) == 2, 'table', 'an index without two subscripts');
        value = select_subtable(T, index(1).subs{:});
        if strcmp(index(1).type, '{}')
          value = table2array(value);
        end
      elseif strcmp(name, 'Properties')
        value = struct('VariableNames', {T.names}, 'RowNames', {T.row_names});
        is_stored = numel(index) > 1 && isfield(value, index(2).subs);
        matpca_require_form(is_stored, 'table', 'a property other than VariableNames or RowNames');
      elseif strcmp(name, 'Variables')
        value = table2array(T);
      elseif strcmp(name, 'Row') && ~any(strcmp(T.names, name))
        value = T.row_names;
      else
        value = T.columns{matpca_find_names(T.names, name)};
      end
      varargout = {value};
      if numel(index) > 1
        varargout = {matpca_subsref(value, index(2:end))};
      end
    end
    function T = subsasgn(T, index, value)
      if ~isa(T, 'table') || builtin('numel', T) == 0
        T = table();  % The variable is undefined.
      end
      is_deletion = isscalar(index) && isa(value, 'double') && size_equal(value, []);
      if strcmp(index(1).type, '.')
        T = assign_field(T, matpca_to_char(index(1).subs), index(2:end), value, is_deletion);
        return
      end
      matpca_require_form(isscalar(index) && numel(index.subs) == 2, 'table', 'this assignment');
      [row_selection, selection] = index.subs{:};
      if strcmp(index.type, '{}')
        T = assign_cells(T, row_selection, selection, value, @split_array);
      elseif ~is_deletion
        T = assign_cells(T, row_selection, selection, value, @split_rows);
      elseif is_colon(row_selection) && ~is_colon(selection)
        T = removevars(T, selection);
      else
        matpca_require_form(is_colon(selection), 'table', 'deletion of part of a row');
        remaining = 1:T.row_count;
        remaining(find_rows(T, row_selection)) = [];
        T = select_subtable(T, remaining, ':');
      end
    end
    function last = end(T, dimension, ~), last = size(T, dimension); end
    function varargout = size(T, varargin)
      [varargout{1:max(nargout, 1)}] = size(sparse(T.row_count, numel(T.names)), varargin{:});
    end
    % Octave calls this for the number of values in T.name = value. The translator rewrites numel(T).
    function count = numel(varargin), count = 1; end
    function count = height(T), count = T.row_count; end
    function count = width(T), count = numel(T.names); end
    function result = isempty(T), result = T.row_count * numel(T.names) == 0; end
    function result = isequal(varargin)
      result = all(cellfun('isclass', varargin, 'table'));
      for k = 2:nargin * result
        [T, other] = varargin{[1, k]};
        result = result && isequal(T.names, other.names) && isequal(T.row_names, other.row_names) ...
                 && all(cellfun(@(left, right) isequal(left, right), T.columns, other.columns));
      end
    end
    function array = table2array(T)
      is_cell = cellfun(@iscell, T.columns);
      if any(is_cell) && ~all(is_cell | cellfun('isclass', T.columns, 'string'))
        error('matpca:legacy:MixedTable', 'cannot join the numbers and the text of a table');
      end
      array = horzcat(T.columns{:});
      if isempty(T.columns)
        array = zeros(T.row_count, 0);
      end
    end
    function cells = table2cell(T)
      cells = cell(T.row_count, numel(T.names));
      for k = 1:numel(T.names)
        column = T.columns{k};
        if iscell(column) && iscolumn(column)
          cells(:, k) = column;
        elseif iscolumn(column)
          cells(:, k) = num2cell(column);
        else
          cells(:, k) = num2cell(column, 2:ndims(column));
        end
      end
    end

    function T = horzcat(varargin)
      [T, varargin] = take_tables('horzcat', varargin, false);
      for other = varargin
        other = other{1};
        if ~isempty(other.row_names)
          if isempty(T.row_names)
            T.row_names = other.row_names;
          end
          matpca_require_form(isequal(T.row_names, other.row_names), 'horzcat', 'tables with different row names');
        end
        T.names = [T.names, other.names];
        T.columns = [T.columns, other.columns];
      end
      T = validate(T);
    end
    function T = vertcat(varargin)
      [T, varargin] = take_tables('vertcat', varargin, true);
      for other = varargin
        other = other{1};
        if iscell(other)
          other = cell2table(other, 'VariableNames', T.names);
        end
        matpca_require_form(isempty(T.row_names) == isempty(other.row_names), 'vertcat', 'row names in only one table');
        if numel(other.names) ~= numel(T.names)
          error('matpca:legacy:TableVariables', 'vertcat needs tables with the same variables');
        end
        order = matpca_find_names(other.names, T.names);
        for k = 1:numel(order)
          [upper, lower] = deal(T.columns{k}, other.columns{order(k)});
          is_compatible = iscell(upper) == iscell(lower) || isobject(upper) || isobject(lower) || isempty(upper);
          matpca_require_form(is_compatible, 'vertcat', 'a variable that is a cell array in only one table');
          T.columns{k} = vertcat(upper, lower);
        end
        T.row_names = [T.row_names; other.row_names];
        T.row_count += other.row_count;
      end
      T = validate(T);
    end
    function T = addvars(T, varargin)
      [last, options] = split_options('addvars', varargin, {'NewVariableNames', 'Before', 'After'});
      position = count = numel(T.names);
      if isfield(options, 'Before')
        position = matpca_find_names(T.names, options.Before) - 1;
      elseif isfield(options, 'After')
        position = matpca_find_names(T.names, options.After);
      end
      added_names = matpca_number_names('Var', count + last)(count + 1:end);
      if isfield(options, 'NewVariableNames')
        added_names = options.NewVariableNames;
      else
        for k = 1:last
          if isvarname(name = inputname(k + 1, false))
            added_names{k} = name;
          end
        end
      end
      T = horzcat(T, table(varargin{1:last}, 'VariableNames', added_names));
      T = select_subtable(T, ':', [1:position, count + (1:last), position + 1:count]);
    end
    function T = removevars(T, selection)
      T = select_subtable(T, ':', setdiff(1:numel(T.names), matpca_find_names(T.names, selection)));
    end
    function T = head(T, count = 8), T = select_subtable(T, 1:min(count, T.row_count), ':'); end
    function T = normalize(T, varargin)
      matpca_require_form(nargout <= 1, 'normalize', 'several outputs for a table');
      selection = 1:numel(T.names);
      position = find(strcmpi(matpca_labels_to_char(varargin), 'DataVariables'), 1);
      if ~isempty(position)
        selection = matpca_find_names(T.names, varargin{position + 1});
        varargin(position:position + 1) = [];
      end
      is_method = @(value) ischar(matpca_to_char(value));
      % A vector of centres or scales would apply to each variable as a whole.
      is_range = any(strcmpi(matpca_labels_to_char(varargin), 'range'));
      is_supported = (isempty(varargin) || is_method(varargin{1})) ...
                     && all(cellfun(@(value) is_method(value) || (isnumeric(value) && (isscalar(value) || is_range)), varargin));
      matpca_require_form(is_supported, 'normalize', 'these arguments for a table');
      for k = selection
        matpca_require_form(isfloat(T.columns{k}), 'normalize', ['the ' class(T.columns{k}) ' variable ' T.names{k}]);
        T.columns{k} = normalize(T.columns{k}, 1, varargin{:});
      end
    end
    function is_missing = ismissing(T, varargin)
      matpca_require_form(nargin == 1, 'ismissing', 'an indicator for a table');
      is_missing = false(T.row_count, numel(T.names));
      for k = 1:numel(T.names)
        column = T.columns{k};
        if isnumeric(column)
          is_missing(:, k) = any(isnan(column), 2);
        elseif iscellstr(column)
          is_missing(:, k) = any(cellfun('isempty', column), 2);
        elseif isobject(column)
          is_missing(:, k) = any(ismissing(column), 2);
        else
          matpca_require_form(islogical(column), 'ismissing', ['the ' class(column) ' variable ' T.names{k}]);
        end
      end
    end
    function [T, is_removed] = rmmissing(T, varargin)
      options = matpca_parse_options('rmmissing', varargin, {'DataVariables'}, struct('DataVariables', ':'));
      is_removed = any(ismissing(select_subtable(T, ':', options.DataVariables)), 2);
      T = select_subtable(T, ~is_removed, ':');
    end
    function [T, order] = sortrows(T, selection = ':', direction = 'ascend', varargin)
      direction = cellstr(direction);
      is_descending = strcmpi(direction(:)', 'descend');
      is_supported = nargin <= 3 && all(is_descending | strcmpi(direction(:)', 'ascend'));
      matpca_require_form(is_supported, 'sortrows', 'options for a table');
      if isnumeric(selection)
        [selection, is_descending] = deal(abs(selection), ifelse(nargin > 2, is_descending, selection(:)' < 0));
      end
      selection = matpca_find_names(T.names, selection);
      is_descending = is_descending | false(size(selection));
      % sort is stable, so the keys are applied from the least significant.
      order = (1:T.row_count)';
      for k = numel(selection):-1:1
        keys = T.columns{selection(k)};
        if iscell(keys) || isobject(keys)
          keys = matpca_get_label_keys({keys}){1};
        end
        for column_index = size(keys, 2):-1:1
          [~, permutation] = sort(keys(order, column_index), ifelse(is_descending(k), 'descend', 'ascend'));
          order = order(permutation);
        end
      end
      T = select_subtable(T, order, ':');
    end
    function summary(T), disp(T); end
    function disp(T), printf('  %dx%d table: %s\n', T.row_count, numel(T.names), strjoin(T.names, ', ')); end
    function values = matpca_get_columns(T), values = T.columns; end
    function value = matpca_to_builtin(T)
      % A column of one string stays a column.
      values = T.columns;
      for k = find(cellfun(@(column) isa(column, 'matpca_labels'), values))
        values{k} = cellstr(matpca_to_builtin(values{k}));
      end
      value = struct('matpca_names', {T.names}, 'matpca_columns', {values});
    end
  end

  methods (Access = private)
    function T = select_subtable(T, row_selection, selection)
      selection = matpca_find_names(T.names, selection);
      T.names = T.names(selection);
      T.columns = T.columns(selection);
      if ~is_colon(row_selection)
        indices = (1:T.row_count)(find_rows(T, row_selection));
        for k = 1:numel(selection)
          column = T.columns{k};
          T.columns{k} = column(indices, repmat({':'}, 1, ndims(column) - 1){:});
        end
        T.row_count = numel(indices);
        if ~isempty(T.row_names)
          T.row_names = T.row_names(indices(:));
        end
      end
    end
    function indices = find_rows(T, selection)
      if is_colon(selection)
        indices = 1:T.row_count;
      elseif islogical(selection)
        indices = find(selection(:))';
      elseif isnumeric(selection)
        indices = selection(:)';
      else
        indices = matpca_find_names(T.row_names, selection);
      end
    end
    function T = assign_field(T, name, index, value, is_deletion)
      if strcmp(name, 'Properties')
        matpca_require_form(~isempty(index), 'table', 'assignment of all Properties');
        % Descriptions affect no value, and reading them is unsupported.
        if ~any(strcmp(index(1).subs, {'Description', 'UserData', 'VariableDescriptions', 'VariableUnits'}))
          current = subsref(T, substruct('.', 'Properties', '.', index(1).subs));
          if ~isscalar(index)
            value = subsasgn(current, index(2:end), matpca_to_char(value));
          end
          T = validate(set_property(T, index(1).subs, value));
        end
      elseif strcmp(name, 'Variables') && isempty(index)
        T = assign_cells(T, ':', ':', value, @split_array);
      elseif is_deletion
        T = removevars(T, name);
      else
        matpca_require_form(~any(strcmp(name, {'Variables', 'Row'})), 'table', ['this assignment to ' name]);
        k = find([strcmp(T.names, name), true], 1);
        if ~isempty(index)
          if k > numel(T.names)
            T.columns{k} = cell(T.row_count, 1);
            if strcmp(index(1).type, '()')
              T.columns{k} = resize_rows(value([]), T.row_count);
            end
          end
          column = T.columns{k};
          if isscalar(index) && strcmp(index.type, '()') && isscalar(index.subs) && size(column, 2) == 1
            index.subs{2} = 1;  % A linear index extends a variable of one row downwards.
          end
          value = subsasgn(column, index, value);
          T = extend_rows(T, size(value, 1));
        elseif isempty(T.names) && T.row_count == 0
          T.row_count = size(value, 1);
        end
        T.names{k} = name;
        T.columns{k} = value;
        T = validate(T);
      end
    end
    function T = assign_cells(T, row_selection, selection, value, split_value)
    % Assign one part of VALUE to each selected variable, adding variables and rows as needed.
      count = numel(T.names);
      if isnumeric(selection)
        T.names = [T.names, matpca_number_names('Var', max([selection(:); count]))(count + 1:end)];
      elseif ~islogical(selection) && ~is_colon(selection) && ~is_function_handle(selection)
        T.names = [T.names, setdiff(cellstr(selection), T.names, 'stable')(:)'];
      end
      selection = matpca_find_names(T.names, selection);
      is_supported = ~isempty(T.names) && all(ismember(count + 1:numel(T.names), selection));
      matpca_require_form(is_supported, 'table', 'assignment to variables that do not exist');
      if count == 0 && T.row_count == 0 && is_colon(row_selection)
        T.row_count = size(value, 1);
      end
      indices = find_rows(T, row_selection);
      T = extend_rows(T, max([indices, 0]));
      widths = ones(size(T.names));
      widths(1:count) = cellfun(@(column) size(column, 2), T.columns);
      parts = split_value(value, widths(selection));
      for k = 1:numel(selection)
        if selection(k) > count
          T.columns{selection(k)} = resize_rows(parts{k}([]), T.row_count);
        end
        column = T.columns{selection(k)};
        is_compatible = isobject(column) || (iscell(column) == iscell(parts{k}) && ~isobject(parts{k}) && ~ischar(parts{k}));
        matpca_require_form(is_compatible, 'table', ['assignment of a ' class(parts{k}) ' to a ' class(column) ' variable']);
        column(indices, :) = parts{k};
        T.columns{selection(k)} = column;
      end
      T = validate(T);
    end
    function T = extend_rows(T, row_count)
      if row_count > T.row_count
        matpca_require_form(isempty(T.row_names), 'table', 'appending to a table with row names');
        T.columns = cellfun(@(column) resize_rows(column, row_count), T.columns, 'UniformOutput', false);
        T.row_count = row_count;
      end
    end
    function T = set_property(T, name, value)
      if strcmp(name, 'VariableNames')
        T.names = reshape(cellstr(value), 1, []);
      elseif isempty(value)
        T.row_names = {};
      else
        T.row_names = reshape(cellstr(value), [], 1);
      end
    end
    function T = validate(T)
      heights = cellfun(@(column) size(column, 1), T.columns);
      if any(heights ~= T.row_count) || ~any(numel(T.row_names) == [0, T.row_count])
        error('matpca:legacy:TableRows', 'every variable of the table, and RowNames, must have %d rows', T.row_count);
      elseif numel(T.names) ~= numel(T.columns) || numel(unique(T.names)) < numel(T.names)
        error('matpca:legacy:TableVariables', 'the table needs %d distinct variable names; it has %s', ...
              numel(T.columns), strjoin(T.names, ', '));
      end
    end
  end
end

function [variable_count, options] = split_options(name, inputs, option_names)
% A char row is always the name of an option, and a string only if it is among OPTION_NAMES.
  is_name = @(value) isrow(value) && (ischar(value) || (isStringScalar(value) && any(strcmpi(value, option_names))));
  variable_count = find([cellfun(is_name, inputs), true], 1) - 1;
  options = matpca_parse_options(name, inputs(variable_count + 1:end), option_names);
end

function result = is_colon(selection)
  result = ischar(selection) && strcmp(selection, ':');
end

function [first, rest] = take_tables(name, operands, accepts_cells)
% Split the OPERANDS of a concatenation, without [] and table(), into the first and the rest.
  is_empty = cellfun(@(operand) all(size(operand) == 0), operands);
  operands = [operands(~is_empty), {table()}(all(is_empty))];
  is_table = cellfun('isclass', operands, 'table');
  is_supported = is_table(1) && all(is_table | (accepts_cells & cellfun(@iscell, operands)));
  matpca_require_form(is_supported, name, 'a table together with another type');
  [first, rest] = deal(operands{1}, operands(2:end));
end

function columns = preallocate_columns(extent, types)
  matpca_require_form(numel(extent) == 2 && numel(types) == extent(2), 'table', 'a Size that does not match VariableTypes');
  columns = cell(1, extent(2));
  for k = 1:extent(2)
    switch types{k}
      case 'cellstr'
        columns{k} = repmat({''}, extent(1), 1);
      case {'cell', 'string', 'categorical'}
        columns{k} = resize_rows(feval(types{k}, []), extent(1));
      otherwise
        is_numeric = ~isempty(regexp(types{k}, '^(double|single|logical|u?int\d+)$', 'once'));
        matpca_require_form(is_numeric, 'table', ['the variable type ' types{k}]);
        columns{k} = cast(zeros(extent(1), 1), types{k});
    end
  end
end

function column = resize_rows(column, row_count)
% Extend COLUMN with the default of its class: 0, [], a missing string or an undefined category.
  if isa(column, 'matpca_labels')
    column = with_texts(column, resize_rows(get_texts(column), row_count));
  else
    extent = size(column);
    column = resize(column, [row_count, max(extent(2:end), 1)]);
  end
end

function parts = split_array(array, widths)
% Split the right side of T{rows, variables} = ARRAY by the WIDTHS of the variables.
  if isscalar(array) || isscalar(widths)
    parts = repmat({array}, size(widths));
    return
  elseif size(array, 2) ~= sum(widths)
    error('matpca:legacy:TableVariables', 'the value has %d columns, and the variables have %d', size(array, 2), sum(widths));
  end
  last = cumsum(widths);
  parts = arrayfun(@(k) array(:, last(k) - widths(k) + 1:last(k)), 1:numel(widths), 'UniformOutput', false);
end

function parts = split_rows(value, widths)
% Split the right side of T(rows, variables) = VALUE into variables, by position.
  matpca_require_form(iscell(value) || istable(value), 'table', ['assignment of a ' class(value) ' with parentheses']);
  if iscell(value)
    value = cell2table(repmat(value, 1, ifelse(isscalar(value), numel(widths), 1)));
  end
  if width(value) ~= numel(widths)
    error('matpca:legacy:TableVariables', 'the value has %d variables, and the index selects %d', width(value), numel(widths));
  end
  parts = matpca_get_columns(value);
end
