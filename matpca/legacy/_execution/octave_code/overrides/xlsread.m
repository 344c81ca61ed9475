function varargout = xlsread(varargin)
% xlsread. Only the third output needs the empty cells of a range.
  matpca_require_form(nargin <= 4 && nargout <= 3, 'xlsread', 'a processing function');
  [varargout{1:max(nargout, 1)}] = matpca_send_request('xlsread', nargout, varargin{:});
end
