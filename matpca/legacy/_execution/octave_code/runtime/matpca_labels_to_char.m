function inputs = matpca_labels_to_char(inputs)
% Apply matpca_to_char to each of the INPUTS.
  for k = find(cellfun('isclass', inputs, 'string') | cellfun('isclass', inputs, 'categorical'))(:)'
    inputs{k} = matpca_to_char(inputs{k});
  end
end
