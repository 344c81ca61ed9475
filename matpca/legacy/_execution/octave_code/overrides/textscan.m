function varargout = textscan(source, varargin)
% textscan, with strings and categories, which Octave's lacks.
  varargin = matpca_labels_to_char(varargin);
  index = find(strcmpi(varargin, 'TextType'));
  returns_strings = any(strcmpi(varargin(index + 1), 'string'));
  varargin([index, index + 1]) = [];
  is_categorical = false;
  if ~isempty(varargin) && ischar(varargin{1})
    is_categorical = strcmp(regexprep(regexp(varargin{1}, '%[\d.]*[A-Za-z[]', 'match'), '[%\d.]', ''), 'C');
    varargin{1} = regexprep(varargin{1}, '(%\*?\d*)C', '$1q');
  end
  matpca_require_form(~any(is_categorical) || ~any(strcmpi(varargin, 'CollectOutput')), 'textscan', '%C with CollectOutput');
  [varargout{1:max(nargout, 1)}] = scan_text(matpca_to_char(source), varargin{:});
  for k = find(cellfun(@iscellstr, varargout{1}))
    if k <= numel(is_categorical) && is_categorical(k)
      varargout{1}{k} = categorical(varargout{1}{k});
    elseif returns_strings
      varargout{1}{k} = string(varargout{1}{k});
    end
  end
end

function varargout = scan_text(source, varargin)
% The Import Tool's formats end in a field for the rest of the line, and where that is empty Octave
% takes the next line instead.
  rest_of_line_pattern = '%(\*?)\[\^(\\[nr])+\]\s*$';
  if ischar(source) || isempty(varargin) || isempty(regexp(varargin{1}, rest_of_line_pattern, 'once'))
    [varargout{1:max(nargout, 1)}] = builtin('textscan', source, varargin{:});
    if ~ischar(source) && feof(source)
      varargout{1} = remove_trailing_empty_rows(varargout{1});
    end
    return
  end
  [format, options, count] = deal(varargin{1}, varargin(2:end), Inf);
  if ~isempty(options) && isnumeric(options{1})
    [count, options] = deal(options{1}, options(2:end));
  end
  [header, options] = pop_option(options, 'HeaderLines', 0);
  [~, options] = pop_option(options, 'EndOfLine', '');
  delimiter = cellstr(pop_option(options, 'Delimiter', ' ')){1};
  lines = read_lines(source, header, count);
  if isempty(regexprep(format, rest_of_line_pattern, ''))
    varargout = {{lines}};
    return
  end
  if isempty(delimiter)
    delimiter = ' ';
  elseif delimiter(1) == '\'
    delimiter = do_string_escapes(delimiter);
  end
  % A sentinel character keeps that field from being empty.
  sentinel = [delimiter(1), char(1)];
  text = sprintf(['%s' sentinel "\n"], lines{:});
  columns = builtin('textscan', text(1:end - 1), format, options{:});
  if isempty(regexp(format, '%\*\[[^%]*$', 'once')) && iscellstr(columns{end})
    columns{end} = strrep(strrep(columns{end}, sentinel, ''), char(1), '');
  end
  varargout = {columns};
end

function columns = remove_trailing_empty_rows(columns)
% Octave makes a row of each empty line at the end of a file.
  last = 0;
  for column = columns
    if iscell(column{1})
      is_filled = ~cellfun('isempty', column{1});
    else
      is_filled = ~isnan(column{1});
    end
    last = max([last; find(any(is_filled, 2), 1, 'last')]);
  end
  columns = cellfun(@(column) column(1:min(last, end), :), columns, 'UniformOutput', false);
end

function [value, options] = pop_option(options, name, value)
  index = 2 * find(strcmpi(options(1:2:end), name), 1);
  if ~isempty(index)
    value = options{index};
    options(index - 1:index) = [];
  end
end

function lines = read_lines(file, header, count)
  for k = 1:header
    fgetl(file);
  end
  lines = cell(0, 1);
  line_count = 0;
  while line_count < count && ischar(line = fgetl(file))
    if any(~isspace(line))
      line_count += 1;
      if line_count > numel(lines)
        lines{2 * line_count, 1} = '';
      end
      lines{line_count} = line;
    end
  end
  lines = lines(1:line_count);
end
