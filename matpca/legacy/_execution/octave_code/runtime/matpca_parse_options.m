function options = matpca_parse_options(name, pairs, option_names, options = struct())
% Add the name-value PAIRS of function NAME to OPTIONS. Only OPTION_NAMES are supported.
  for k = 1:2:numel(pairs)
    option = matpca_to_char(pairs{k});
    matpca_require_form(ischar(option), name, ['a ' class(option) ' in place of an option name']);
    is_match = strncmpi(option_names, option, max(numel(option), 1));
    matpca_require_form(nnz(is_match) == 1 && k < numel(pairs), name, ['the option ' option]);
    options.(option_names{is_match}) = pairs{k + 1};
  end
end
