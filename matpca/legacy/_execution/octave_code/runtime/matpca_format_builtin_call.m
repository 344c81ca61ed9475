function text = matpca_format_builtin_call(name, inputs)
% Return source code that calls the built-in function NAME with the char arrays in INPUTS.
  text = sprintf('builtin(''%s''%s)', name, sprintf(', ''%s''', strrep(inputs, '''', ''''''){:}));
end
