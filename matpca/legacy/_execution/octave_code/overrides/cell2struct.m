function result = cell2struct(values, names, varargin)
% cell2struct, which accepts the name '' that containers.Map passes for an empty key.
  if ~iscellstr(names) || ~any(cellfun('isempty', names(:))) || numel(values) ~= numel(names)
    result = builtin('cell2struct', values, names, varargin{:});
    return
  end
  result = struct();
  for k = 1:numel(names)
    result.(names{k}) = values{k};
  end
end
