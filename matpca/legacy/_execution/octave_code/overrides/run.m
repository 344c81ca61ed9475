function run(name)
% run, of the translated copy of a script, in that script's directory.
  [directory, file] = matpca_send_request('resolve_script', char(name));
  previous = cd(directory);
  unwind_protect
    evalin('caller', [matpca_format_builtin_call('source', {file}) ';']);
  unwind_protect_cleanup
    cd(previous);
  end_unwind_protect
end
