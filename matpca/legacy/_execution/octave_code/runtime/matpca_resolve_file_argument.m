function inputs = matpca_resolve_file_argument(inputs, mode)
% Replace the first char array in INPUTS, a file name, with its path in the overlay.
  inputs = matpca_labels_to_char(inputs);
  index = find(cellfun('isclass', inputs, 'char'), 1);
  if ~isempty(index)
    inputs{index} = matpca_send_request('resolve_file', inputs{index}, mode);
  end
end
