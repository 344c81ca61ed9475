function codes = matpca_encode_classes(name, labels)
% Convert the class LABELS of function NAME to numbers or a cellstr, with the same class order.
  if ischar(labels) || isstring(labels)
    codes = cellstr(labels);
  elseif isa(labels, 'categorical')
    codes = double(labels);
    has_every_category = numel(unique(codes(~isnan(codes)))) == numel(categories(labels));
    matpca_require_form(has_every_category, name, 'a category without rows');
  else
    codes = labels;
  end
end
