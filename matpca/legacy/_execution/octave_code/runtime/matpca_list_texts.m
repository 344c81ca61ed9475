function texts = matpca_list_texts(parts)
% Return the texts of all cell arrays in PARTS as one column, without the missing ones.
  parts = cellfun(@(part) part(cellfun('isclass', part, 'char'))(:), parts, 'UniformOutput', false);
  texts = vertcat(cell(0, 1), parts{:});
end
