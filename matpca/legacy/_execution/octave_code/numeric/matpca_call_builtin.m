function varargout = matpca_call_builtin(name, varargin)
% Call the built-in function NAME, in a form in which it gives MATLAB's value.
  [varargout{1:nargout}] = builtin(name, varargin{:});
end
