function matpca_finish_run(varargin)
% Flush all buffers and send the last changes. This function does not return.
  fclose('all');
  builtin('diary', 'off');
  fflush(stdout);
  matpca_draw_random('synchronize', {}, []);
  matpca_send_request('finish', matpca_collect_changes({}, true));
end
