function print_usage(name)
% print_usage, without the subprocess that Octave starts to format the help text.
  if nargin == 0
    name = dbstack(1)(1).name;
  end
  error('Octave:invalid-fun-call', 'invalid call to %s; Octave does not take these arguments', name);
end
