function count = matpca_count_elements(value)
% numel, also for a table, whose method must return 1 for Octave to accept assignments.
  if isa(value, 'table')
    count = prod(size(value));
  else
    count = numel(value);
  end
end
