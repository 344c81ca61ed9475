function matpca_main()
% Execute the statements that Python sends, one at a time, in the base workspace.
  mlock();
  if ~exist('fileparts', 'file')
    error('Octave cannot find its standard library; set OCTAVE_HOME to its installation prefix.');
  end
  crash_dumps_octave_core(false);
  missing_function_hook('');
  confirm_recursive_rmdir(false);
  default_warnings = warning();
  warning('off', 'all');
  try
    pkg('load', 'statistics');
  end
  [shadowed_names, override_directories, fallback_directory, working_directory, variables] = ...
      matpca_send_request('start');
  matpca_get_original(shadowed_names);
  addpath(fallback_directory, '-end');
  addpath(override_directories{:});
  for [value, name] = variables
    assignin('base', name, value);
  end
  builtin('cd', working_directory);
  matpca_remove_autoloads();
  warning('on', 'all');
  warning(default_warnings);
  for id = {'shadowed-function', 'function-name-clash', 'legacy-function', 'data-file-in-path', ...
            'deprecated-function', 'possible-matlab-short-circuit', 'classdef-to-struct'}
    warning('off', ['Octave:' id{1}]);
  end
  warning('off', 'backtrace');

  changes = {};
  while true
    [file, assigned, watched, check_all] = matpca_send_request('next', changes);
    lasterr('', '');
    try
      builtin('source', file, 'base');
      [message, identifier] = lasterr();
      if ~isempty(message)
        matpca_send_request('caught', message, identifier);
      end
    catch failure
      if strncmp(failure.message, 'source: error sourcing', 22)
        try
          __parse_file__(file);  % Unlike source, this reports the line and cause.
        catch failure
        end
      end
      matpca_send_request('failed', failure.message, failure.identifier, ...
                          {failure.stack.file}, [failure.stack.line]);
      for name = assigned(:)'
        evalin('base', ['builtin(''clear'', ''-v'', ''' name{1} ''');']);
      end
    end
    fflush(stdout);
    matpca_draw_random('synchronize', {}, []);
    changes = matpca_collect_changes(watched, check_all);
  end
end
