function varargout = matpca_correct_original(name, varargin)
% Compute the function NAME with Octave's, corrected where that departs from MATLAB's.
  switch name
    case 'chi2cdf'  % Some versions of the statistics package ignore 'upper'.
      tail = ifelse(numel(varargin) > 2, 'upper', 'lower');
      x = varargin{1};
      x(x < 0) = 0;
      varargout = {gammainc(x / 2, varargin{2} / 2, tail)};
    case 'cmdscale'  % MATLAB makes each largest coordinate positive, and omits null dimensions.
      [points, eigenvalues] = matpca_call_original(name, varargin{1});
      [~, largest] = max(abs(points), [], 1);
      points .*= sign(points(largest + (0:columns(points) - 1) * rows(points)));
      count = nnz(eigenvalues > max(abs(eigenvalues)) * eps ^ 0.75);
      varargout = {points(:, 1:min([count, varargin{2:end}])), eigenvalues};
      if numel(varargin) > 1
        varargout{2} = eigenvalues(1:varargin{2});
      end
    case 'idivide'  % The default of Octave 7 does not round toward zero.
      [dividend, divisor] = varargin{1:2};
      if numel(varargin) > 2 && ~strcmpi(varargin{3}, 'fix')
        varargout = {matpca_call_original(name, varargin{:})};
      else
        varargout = {(dividend - rem(dividend, divisor)) ./ divisor};
      end
  end
end
