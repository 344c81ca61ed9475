function current = path(varargin)
% path, which never removes entries: the shims must stay on it.
  current = builtin('path');
  if nargin > 0
    directories = matpca_send_request('add_directories', varargin, current);
    cellfun(@(directory) builtin('addpath', directory), directories);
  end
end
