function decoded = matpca_decode_classes(codes, labels)
% Convert CODES from matpca_encode_classes to a column with the class of the training LABELS.
  if ischar(labels) || isobject(labels)
    [~, rows] = ismember(codes(:), matpca_encode_classes('', labels));
    if ischar(labels)
      decoded = labels(rows, :);
    else
      labels = labels(:);
      decoded = labels(rows);
    end
  else
    decoded = codes;
  end
end
