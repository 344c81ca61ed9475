function kind = exist(name, scope)
% exist, which also sees the user's files: they are not in the directory that Octave runs in.
  inputs = {char(name)};
  if nargin > 1
    inputs{2} = char(scope);
  else
    scope = 'file';
  end
  kind = evalin('caller', matpca_format_builtin_call('exist', inputs));
  is_path = any(inputs{1} == '.' | inputs{1} == '/' | inputs{1} == '\');
  if any(strcmp(scope, {'file', 'dir'})) && (kind == 0 || is_path)
    file = matpca_send_request('resolve_file', inputs{1}, 'probe');
    kind = builtin('exist', file, scope);
  end
end
