function outputs = matpca_call_classifier(name, output_count, inputs)
% Dispatch classify or fitcknn, whose results have the class of the labels.
  label_index = ifelse(strcmp(name, 'classify'), 3, 2);
  if numel(inputs) >= label_index
    labels = inputs{label_index};
    inputs{label_index} = matpca_encode_classes(name, labels);
  end
  outputs = matpca_dispatch_call(name, output_count, matpca_labels_to_char(inputs), []);
  if strcmp(name, 'classify')
    outputs{1} = matpca_decode_classes(outputs{1}, labels);
  else
    outputs = {matpca_knn_model(outputs{1}, labels)};
  end
end
