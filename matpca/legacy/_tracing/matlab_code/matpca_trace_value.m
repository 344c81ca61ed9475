function value = matpca_trace_value(site, value)
% Record the value of an expression, and return it.
  matpca_trace_record(site, '', value, false);
end
