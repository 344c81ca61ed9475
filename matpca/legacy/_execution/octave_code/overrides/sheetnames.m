function names = sheetnames(name)
% Return the names of the worksheets as a string column.
  names = string(matpca_send_request('sheetnames', name));
end
