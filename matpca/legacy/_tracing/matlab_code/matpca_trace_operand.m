function value = matpca_trace_operand(site, is_traced, value)
% Record the matrix that is passed to a decomposition, and return it.
  if is_traced
    matpca_trace_record(site, '', value, true);
  end
end
