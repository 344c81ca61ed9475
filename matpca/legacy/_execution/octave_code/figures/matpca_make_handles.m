function outputs = matpca_make_handles(output_count, is_current_axes = false)
% Return OUTPUT_COUNT stub handles, as the outputs of a plot function.
  outputs = cell(1, output_count);
  for k = 1:output_count
    if is_current_axes
      outputs{k} = matpca_handle(matpca_access_figure('get_axes_id'));
    else
      outputs{k} = matpca_handle();
    end
  end
end
