function T = matpca_make_table(name, variables, stem, pairs)
% Create the table of function NAME. By default its VARIABLES are named after its input, STEM.
  defaults.VariableNames = matpca_number_names(ifelse(isvarname(stem), stem, 'Var'), numel(variables));
  if isscalar(variables) && isvarname(stem)
    defaults.VariableNames = {stem};
  end
  defaults.RowNames = {};
  options = matpca_parse_options(name, pairs, fieldnames(defaults), defaults);
  T = table(variables{:}, 'VariableNames', options.VariableNames, 'RowNames', options.RowNames);
end
