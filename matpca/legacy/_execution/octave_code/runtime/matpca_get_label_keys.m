function keys = matpca_get_label_keys(values)
% Replace each text in the arrays VALUES by its rank among all of them, or by NaN if it is missing.
  is_number = cellfun(@(value) isnumeric(value) || islogical(value), values) & ~cellfun('isempty', values);
  matpca_require_form(~any(is_number), 'string', 'comparison with numbers');
  [~, keys, order] = matpca_unify_labels(values);
  for k = 1:numel(keys)
    keys{k} = matpca_find_texts(keys{k}, order);
    keys{k}(keys{k} == 0) = NaN;
  end
end
