function previous = addpath(varargin)
% addpath, of the mirrors of directories.
  if nargout > 0
    previous = builtin('path');
  end
  varargin = matpca_labels_to_char(varargin);
  if matpca_is_library_call(dbstack(1, '-completenames'))
    builtin('addpath', varargin{:}, '-end');  % A package must not shadow the shims.
    return
  end
  is_option = ~cellfun('isclass', varargin, 'char') | strncmp(varargin, '-', 1);
  directories = matpca_send_request('add_directories', varargin(~is_option), builtin('path'));
  if ~isempty(directories)
    builtin('addpath', directories{:}, varargin{is_option});
  end
end
