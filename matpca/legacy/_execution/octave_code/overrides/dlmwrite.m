function dlmwrite(name, data, varargin)
% dlmwrite, and through it csvwrite, with MATLAB's default of five significant digits.
  inputs = matpca_labels_to_char([{name, data}, varargin]);
  if ~ischar(data) && ~any(strcmpi(inputs(3:end), 'precision'))
    inputs(end + (1:2)) = {'precision', '%.5g'};
  end
  matpca_call_original('dlmwrite', inputs{:});
end
