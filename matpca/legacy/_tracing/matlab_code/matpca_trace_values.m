function matpca_trace_values(site, varargin)
% Record each value of a comma-separated list.
  for index = 1:numel(varargin)
    matpca_trace_record(site, '', varargin{index}, false);
  end
end
