function save(varargin)
% save, in MATLAB's formats and into the overlay.
  varargin = matpca_labels_to_char(varargin);
  varargin(strcmpi(varargin, '-v7.3') | strcmpi(varargin, '-nocompression')) = [];
  is_option = strncmp(varargin, '-', 1);
  varargin(is_option) = lower(varargin(is_option));
  if all(is_option)
    varargin = [{'matlab.mat'}, varargin];
    is_option = [false, is_option];
  end
  index = find(~is_option, 1);
  name = varargin{index};
  varargin(index) = [];
  is_option(index) = [];
  formats = {'-ascii', '-text', '-binary', '-v4', '-v6', '-v7'};
  if ~any(ismember(varargin, formats))
    varargin = [{'-v7'}, varargin];
    is_option = [true, is_option];
  end
  [~, ~, extension] = fileparts(strrep(name, '\', '/'));
  if isempty(extension) && ~any(strcmp(varargin, '-ascii'))
    name = [name '.mat'];
  end
  if any(strcmp(varargin, '-regexp')) && ~any(strcmp(varargin, '-struct'))  % Octave 7 lacks it.
    names = evalin('caller', matpca_format_builtin_call('who', [{'-regexp'}, varargin(~is_option)]));
    varargin = [varargin(is_option & ~strcmp(varargin, '-regexp')), names(:)'];
    if isempty(names)
      error('matpca:legacy:Unsupported', 'save with a pattern that matches no variable is not supported');
    end
  elseif all(is_option)
    % Skip handles, which Octave cannot save.
    variables = evalin('caller', 'builtin(''whos'')');
    is_handle = ismember({variables.class}, {'function_handle', 'matpca_handle', 'matpca_unknown'});
    varargin = [varargin, {variables(~is_handle).name}];
  elseif ~any(strcmp(varargin, '-struct'))
    % Octave only warns, after it has replaced the file.
    for pattern = varargin(~is_option)
      if isempty(evalin('caller', matpca_format_builtin_call('who', pattern)))
        error('MATLAB:save:variableNotFound', '''%s'' undefined, so it cannot be saved', pattern{1});
      end
    end
  end
  file = matpca_send_request('resolve_file', name, ifelse(any(strcmp(varargin, '-append')), 'update', 'write'));
  evalin('caller', [matpca_format_builtin_call('save', [{file}, varargin]) ';']);
end
