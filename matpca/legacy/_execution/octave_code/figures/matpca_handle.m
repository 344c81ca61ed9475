classdef matpca_handle
% A stub graphics handle, which accepts any property and index.
  properties
    id
  end
  methods
    function handle = matpca_handle(id)
      if nargin == 0
        id = matpca_access_figure('make_id');
      end
      handle.id = id;
    end
    function id = matpca_get_id(handle), id = handle.id; end
    function varargout = subsref(handle, index)
      if strcmp(index(1).type, '.')
        value = matpca_access_figure('get', handle.id, index(1).subs);
      else
        value = matpca_handle();
      end
      if numel(index) > 1
        value = subsref(value, index(2:end));
      end
      varargout = {value};
    end
    function handle = subsasgn(handle, index, value)
      if isscalar(index) && strcmp(index.type, '.')
        matpca_access_figure('set', handle.id, index.subs, value);
      else
        matpca_access_figure('forget');
      end
    end
    function disp(~), disp('  (not drawn)'); end
    function result = isvalid(~), result = true; end
    function result = ishandle(~), result = true; end
    function result = ishghandle(varargin), result = true; end
    function result = isgraphics(varargin), result = true; end
    function delete(varargin), end
    function handle = horzcat(varargin), handle = matpca_handle(); end
    function handle = vertcat(varargin), handle = matpca_handle(); end
    function handle = ctranspose(handle), end
    % Before R2014b a handle was a number.
    function value = plus(varargin), value = matpca_unknown(); end
    function value = minus(varargin), value = matpca_unknown(); end
  end
end
