function varargout = matpca_fit_full_rank(name, varargin)
% Call Octave's polyfit or regress, which agree with MATLAB's only where the fit is unique.
  if strcmp(name, 'polyfit')
    is_unique = nnz(diff(sort(varargin{1}(:)))) >= varargin{3};
  else
    [response, predictors] = varargin{1:2};
    is_complete = ~any(isnan([response(:), predictors]), 2);
    if nargout > 2 && ~all(is_complete)
      error('matpca:legacy:Unsupported', 'the residuals of regress are not supported for rows with NaN');
    end
    varargin(1:2) = {response(is_complete)(:), predictors(is_complete, :)};
    is_unique = rank(varargin{2}) == columns(predictors);
  end
  if ~is_unique
    error('matpca:legacy:Unsupported', '%s is not supported for a rank-deficient design matrix', name);
  end
  [varargout{1:nargout}] = matpca_call_original(name, varargin{:});
end
