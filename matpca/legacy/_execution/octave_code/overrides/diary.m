function diary(name)
% diary, into the overlay. The path is explicit, because Octave resolves it in pwd.
  persistent file = 'diary';
  mlock();
  if nargin == 0
    name = ifelse(builtin('diary'), 'off', 'on');
  end
  if strcmp(name, 'off')
    builtin('diary', 'off');
    return
  elseif ~strcmp(name, 'on')
    file = char(name);
  end
  builtin('diary', matpca_send_request('resolve_file', file, 'update'));
end
