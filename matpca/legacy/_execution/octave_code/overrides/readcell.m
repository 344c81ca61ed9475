function cells = readcell(varargin)
% readcell. A missing string stands for MATLAB's missing.
  [cells, is_missing] = matpca_send_request('readcell', varargin{:});
  cells(is_missing) = {string(NaN)};
end
