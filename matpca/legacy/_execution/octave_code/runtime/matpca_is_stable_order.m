function is_stable = matpca_is_stable_order(name, flags)
% Parse the FLAGS of the set function NAME for strings or categories.
  flags = matpca_labels_to_char(flags);
  is_stable = any(strcmp(flags, 'stable'));
  matpca_require_form(all(strcmp(flags, ifelse(is_stable, 'stable', 'sorted'))), ...
                      name, 'this option for strings or categories');
end
