function outputs = matpca_dispatch_call(name, output_count, inputs, stack)
% Dispatch a call to matpca, unless it comes from Octave's library, which expects the original.
  original = matpca_get_original(name);
  if isempty(original) || ~matpca_is_library_call(stack)
    [is_dispatched, outputs] = matpca_send_request('call', name, output_count, inputs, ~isempty(original));
    if is_dispatched
      return
    end
  end
  outputs = cell(1, max(output_count, 1));
  [outputs{:}] = original(inputs{:});
end
