function is_library = matpca_is_library_call(stack)
% Test whether the caller at the top of STACK is Octave's library rather than the user's code.
  directory = getenv('MATPCA_SESSION');
  is_library = ~isempty(stack) && ~isempty(stack(1).file) ...
               && ~strncmp(stack(1).file, directory, numel(directory));
end
