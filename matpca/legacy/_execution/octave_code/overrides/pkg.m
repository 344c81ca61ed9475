function varargout = pkg(varargin)
% pkg load, which keeps the shims in front. Installation is blocked.
  if nargin == 0 || ~any(strcmp(varargin{1}, {'load', 'list', 'describe'}))
    matpca_send_request('block_call', 'pkg');
  end
  [varargout{1:nargout}] = matpca_call_original('pkg', varargin{:});
  matpca_remove_autoloads();
end
