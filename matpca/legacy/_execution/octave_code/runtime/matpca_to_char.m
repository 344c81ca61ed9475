function value = matpca_to_char(value)
% Convert a string or categorical array to char if it is scalar, and otherwise to cellstr.
  if isa(value, 'matpca_labels')
    value = cellstr(value);
    if isscalar(value)
      value = value{1};
    end
  end
end
