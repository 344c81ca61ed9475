function value = matpca_make_string(text)
% Evaluate a double-quoted literal, also where a variable is named string.
  value = string(text);
end
