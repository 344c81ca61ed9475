function delete(varargin)
% delete, which removes files from the overlay only.
  varargin = matpca_labels_to_char(varargin);
  for name = varargin(cellfun('isclass', varargin, 'char'))
    matpca_send_request('delete', name{1});
  end
end
