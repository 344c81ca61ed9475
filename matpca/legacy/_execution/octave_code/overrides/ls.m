function names = ls(varargin)
% ls, without the shell.
  entries = dir(varargin{:});
  names = char({entries.name});
end
