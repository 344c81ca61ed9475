function expanded = matpca_expand_labels(inputs)
% Expand each label array in the INPUTS of fprintf into one input per label.
  expanded = {};
  for item = inputs
    if isa(item{1}, 'matpca_labels')
      expanded = [expanded, cellstr(item{1})(:)'];
    else
      expanded(end + 1) = item;
    end
  end
end
