function value = matpca_subsref(value, index)
% subsref, rejecting a comma-separated list: from an object, Octave returns only its first value.
  if numel(index) > 1
    value = subsref(value, index(1:end - 1));
  end
  if iscell(value) && strcmp(index(end).type, '{}') && numel(value(index(end).subs{:})) ~= 1
    error('matpca:legacy:Unsupported', ...
          'braces cannot take several items from a table or a string array; assign it to a cell array first');
  end
  value = subsref(value, index(end));
end
