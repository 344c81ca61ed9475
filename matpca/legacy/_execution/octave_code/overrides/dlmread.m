function data = dlmread(varargin)
% dlmread, on the file as resolved by the overlay. MATLAB takes a range after the offsets too.
  inputs = matpca_resolve_file_argument(varargin, 'text');
  if numel(inputs) == 5 && ~strcmpi(inputs{4}, 'emptyvalue')
    inputs(3:4) = [];
  end
  stack = dbstack(1, '-completenames');
  is_from_script = ~matpca_is_library_call(stack) || strcmp(stack(1).name, 'csvread');
  if is_from_script && numel(inputs) <= 4
    matpca_check_numeric_text(inputs{:});
  end
  data = matpca_call_original('dlmread', inputs{:});
end
