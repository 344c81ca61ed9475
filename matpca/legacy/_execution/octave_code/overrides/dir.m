function listing = dir(pattern)
% dir, of the directory as resolved by the overlay.
  if nargin == 0
    pattern = '.';
  end
  fields = {'name', 'folder', 'date', 'bytes', 'isdir', 'datenum'};
  entries = cell2struct(matpca_send_request('list_directory', char(pattern)), fields, 2);
  if nargout > 0
    listing = entries;
  else
    printf('%s\n', entries.name);
  end
end
