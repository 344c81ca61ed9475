function name = matpca_mfilename(option)
% mfilename for the script's own statements, each of which runs from a file of its own.
  name = matpca_send_request('script_path');
  if nargin == 0
    [~, name] = fileparts(name);
  else
    name = name(1:end - 2);
  end
end
