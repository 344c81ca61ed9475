function varargout = set(handle, varargin)
% set, which only keeps the values for get.
  varargout = repmat({matpca_unknown()}, 1, nargout);
  varargin = matpca_labels_to_char(varargin);
  if ~isa(handle, 'matpca_handle') || mod(numel(varargin), 2) || ~iscellstr(varargin(1:2:end))
    matpca_access_figure('forget');
    return
  end
  for k = 1:2:numel(varargin)
    matpca_access_figure('set', matpca_get_id(handle), varargin{k:k + 1});
  end
end
