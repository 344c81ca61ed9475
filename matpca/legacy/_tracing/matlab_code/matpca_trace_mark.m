function is_exhausted = matpca_trace_mark(site, max_count)
% Record that SITE was reached. The output says whether that happened more than MAX_COUNT times.
  persistent counts
  if nargin == 0
    mlock();
    counts = [];
    return
  end
  if site > numel(counts)
    counts(2 * site) = 0;
  end
  counts(site) = counts(site) + 1;
  is_over_limit = nargin > 1 && counts(site) > max_count;
  if ~is_over_limit
    matpca_trace_record(site, '', struct(), true);
  end
  if nargout > 0
    is_exhausted = is_over_limit;
  end
end
