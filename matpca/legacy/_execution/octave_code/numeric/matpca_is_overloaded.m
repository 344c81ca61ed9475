function is_overloaded = matpca_is_overloaded(name, inputs)
% Test whether a method or a file of the user's replaces the built-in function NAME for INPUTS.
  is_overloaded = (~isempty(inputs) && isobject(inputs{1})) || ~isempty(file_in_loadpath([name '.m']));
end
