function indices = matpca_find_texts(texts, members)
% Return the index of each of TEXTS among the distinct MEMBERS, or 0 if it is absent or missing.
  indices = zeros(size(texts));
  is_text = cellfun('isclass', texts, 'char');
  if ~isempty(members) && any(is_text(:))
    [sorted, order] = sort(members(:));
    indices(is_text) = [0; order](lookup(sorted, texts(is_text), 'm') + 1);
  end
end
