function varargout = matpca_rearrange_labels(name, inputs)
% Apply NAME, which moves elements or describes the shape, to the texts of the first of INPUTS.
  if ~isa(inputs{1}, 'matpca_labels')
    varargout = {matpca_forward_call(name, inputs)};
    return
  end
  result = feval(name, get_texts(inputs{1}), inputs{2:end});
  if iscell(result)
    result = with_texts(inputs{1}, result);
  end
  varargout = {result};
end
