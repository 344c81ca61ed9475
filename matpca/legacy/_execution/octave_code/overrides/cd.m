function previous = cd(directory)
% cd, to the mirror of a directory.
  if nargout > 0 || nargin == 0
    previous = pwd();
  end
  if nargin > 0
    builtin('cd', matpca_send_request('change_directory', char(directory)));
  end
end
