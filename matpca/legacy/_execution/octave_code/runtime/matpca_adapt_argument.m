function value = matpca_adapt_argument(name, value)
% Convert a string scalar VALUE to char, unless NAME is the user's function or a function handle.
% Octave's functions take names and options only as char.
  if ~isa(value, 'string') || ~isscalar(value)
    return
  end
  [base, fields] = strtok(name, '.');
  is_variable = evalin('caller', ['builtin(''exist'', ''' base ''', ''var'')']);
  if is_variable && (isempty(fields) || evalin('caller', ['isstruct(' base ');']))
    keeps_string = evalin('caller', ['is_function_handle(' name ');'], 'false;');
  elseif ~isempty(fields)
    keeps_string = false;  % A method, or a function of a package.
  elseif isempty(file = file_in_loadpath([name '.m']))
    % Neither a private function nor a method is on the path.
    keeps_string = ~builtin('exist', name) && ~ismethod(inputParser(), name);
  else
    has_prefix = @(prefix) strncmp(file, prefix, numel(prefix));
    directory = getenv('MATPCA_SESSION');
    keeps_string = has_prefix(directory) && ~has_prefix(fullfile(directory, 'shims'));
  end
  if ~keeps_string
    value = char(value);
  end
end
