function target = matpca_resolve_function(target)
% Replace the name of a built-in function that has a stand-in with a handle to that, for feval.
  if isobject(target)
    target = matpca_labels_to_char({target}){1};
  end
  if ischar(target) && isvarname(target)
    code = matpca_translate_code(['@' target]);
    if ~strcmp(code, ['@' target])
      target = eval(code);
    end
  end
end
