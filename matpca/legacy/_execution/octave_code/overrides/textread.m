function varargout = textread(varargin)
% textread. With no format MATLAB keeps the file's rows, where Octave makes one column.
  inputs = matpca_resolve_file_argument(varargin, 'text');
  reader = ifelse(nargin == 1 && nargout <= 1, 'dlmread', 'textread');
  [varargout{1:max(nargout, 1)}] = matpca_call_original(reader, inputs{:});
end
