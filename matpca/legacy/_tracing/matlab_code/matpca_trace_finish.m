function matpca_trace_finish(~)
% Write trace.mat beside this file, once. With an input, allow it to be written again.
  persistent is_written
  mlock();
  if nargin > 0 || isequal(is_written, true)
    is_written = nargin == 0;
    return
  end
  is_written = true;
  directory = fileparts(mfilename('fullpath'));
  events = matpca_trace_record();
  trace = builtin('load', [directory filesep 'matpca_trace_metadata.mat']);
  if builtin('exist', 'OCTAVE_VERSION', 'builtin')
    trace.system = uint8(['GNU Octave ' version()]);
  else
    trace.system = uint8(['MATLAB ' version()]);
  end
  trace.event_sites = events.sites;
  trace.event_names = uint8(sprintf('%s,', strjoin(events.names, ',')));
  trace.event_values = matpca_trace_encode(events.values, true);
  builtin('save', [directory filesep 'trace.mat'], '-v6', '-struct', 'trace', ...
          'matpca_trace_version', 'metadata', 'system', 'event_sites', 'event_names', 'event_values');
end
