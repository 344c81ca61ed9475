function varargout = load(varargin)
% load, from the file as resolved by the overlay.
  varargin = matpca_labels_to_char(varargin);
  if isempty(varargin)
    varargin = {'matlab.mat'};
  end
  index = find(~strncmp(varargin, '-', 1), 1);
  name = varargin{index};
  on_path = file_in_loadpath({name, [name '.mat']});
  varargin{index} = matpca_send_request('resolve_load_file', name, on_path);
  if nargout > 0
    varargout = {matpca_restore_objects(builtin('load', varargin{:}))};
  else
    evalin('caller', [matpca_format_builtin_call('load', varargin) ';']);
    variables = evalin('caller', 'builtin(''whos'')');
    for name = {variables(ismember({variables.class}, {'struct', 'cell'})).name}
      [value, has_objects] = matpca_restore_objects(evalin('caller', [name{1} ';']));
      if has_objects
        assignin('caller', name{1}, value);
      end
    end
  end
end
