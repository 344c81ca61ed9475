function value = input(prompt, ~)
% input, from the answers given to the run.
  value = matpca_send_request('prompt', char(prompt));
  printf('%s%s\n', char(prompt), value);
  if nargin < 2
    value = evalin('caller', ['[' value '];']);
  end
end
