function events = matpca_trace_record(site, name, value, is_intermediate)
% Append one event to the trace. Without inputs, return the events and clear them.
% A value that exceeds a limit is replaced by a marker, so that the comparison knows of it.
  persistent sites names values event_count counts byte_count
  if nargin == 0 || isempty(event_count)
    mlock();  % The script may call clear all.
    if nargin == 0
      used = 1:sum(event_count);
      events = struct('sites', sites(used), 'names', {names(used)}, 'values', {values(used)});
    end
    [sites, names, values, event_count, counts, byte_count] = deal([], {}, {}, 0, [], 0);
    if nargin == 0
      return
    end
  end

  if site > numel(counts)
    counts(2 * site) = 0;
  end
  counts(site) = counts(site) + 1;
  if counts(site) > 10001
    return
  end
  if isnumeric(value) && ~issparse(value) || ischar(value) || islogical(value) && ~issparse(value)
    value_bytes = 8 * numel(value);
  else
    description = whos('value');
    value_bytes = description.bytes;
  end
  byte_limit = 1e9 - 7.5e8 * is_intermediate;
  if counts(site) > 10000 || value_bytes > 64 && byte_count + value_bytes > byte_limit
    value = struct('matpca_omitted', true);
  else
    byte_count = byte_count + value_bytes;
  end

  event_count = event_count + 1;
  if event_count > numel(sites)
    sites(2 * event_count) = 0;
    names{2 * event_count} = [];
    values{2 * event_count} = [];
  end
  sites(event_count) = site;
  names{event_count} = name;
  values{event_count} = value;
end
