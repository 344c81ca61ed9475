function value = get(varargin)
% get, of a property that the script set. Any other value is unknown.
  varargin = matpca_labels_to_char(varargin);
  if nargin == 2 && matpca_is_library_call(dbstack(1, '-completenames'))
    % Octave's colormaps look for a current figure, and then read the defaults.
    value = [];
    if strncmp(varargin{2}, 'default', 7)
      value = builtin('get', 0, varargin{2});
    end
  elseif nargin == 2 && isa(varargin{1}, 'matpca_handle') && ischar(varargin{2})
    value = matpca_access_figure('get', matpca_get_id(varargin{1}), varargin{2});
  else
    value = matpca_unknown();
  end
end
