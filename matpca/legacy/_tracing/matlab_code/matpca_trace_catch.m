function matpca_trace_catch(site)
% Record the error that the script caught: Octave may raise one where MATLAB does not.
  if builtin('exist', 'OCTAVE_VERSION', 'builtin')
    [message, identifier] = lasterr();
    matpca_trace_record(site, '', {message, identifier}, false);
  end
end
