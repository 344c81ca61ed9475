function value = matpca_trace_cache(key, value)
% Push VALUE on the stack KEY and return it. Without VALUE, pop it. Recursion requires the stack.
  persistent stacks
  if key > numel(stacks)
    mlock();
    stacks = [stacks, repmat({{}}, 1, key - numel(stacks))];
  end
  if nargin > 1
    stacks{key}{end + 1} = value;
  else
    value = stacks{key}{end};
    stacks{key}(end) = [];
  end
end
