function varargout = fopen(varargin)
% fopen, on the file as resolved by the overlay. What it writes goes to the overlay.
  if nargin > 0 && ~isnumeric(varargin{1}) && ~(nargin == 1 && strcmp(varargin{1}, 'all'))
    mode = 'read';
    if nargin > 1 && any(lower(varargin{2}) == 'w')
      mode = 'write';
    elseif nargin > 1 && any(lower(varargin{2}) == 'a' | varargin{2} == '+')
      mode = 'update';
    end
    varargin = matpca_resolve_file_argument(varargin, mode);
  end
  [varargout{1:max(nargout, 1)}] = builtin('fopen', varargin{:});
end
