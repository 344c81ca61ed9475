function matpca_trace_start()
% Begin a new trace. The previous one is emptied, so that a failed run cannot leave it in place.
  directory = fileparts(mfilename('fullpath'));
  addpath(directory);  % The script may change the working directory.
  events = matpca_trace_record();
  matpca_trace_variables();
  matpca_trace_mark();
  matpca_trace_finish('reset');
  matpca_trace_version = 1;
  builtin('save', [directory filesep 'trace.mat'], 'matpca_trace_version', '-v6');
end
