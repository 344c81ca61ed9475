function varargout = matpca_call_original(name, varargin)
% Call Octave's function NAME, which a shim shadows.
  original = matpca_get_original(name);
  if isempty(original)
    error('Octave:undefined-function', '''%s'' undefined', name);
  end
  [varargout{1:nargout}] = original(varargin{:});
end
