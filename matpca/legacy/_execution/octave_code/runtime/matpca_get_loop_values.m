function values = matpca_get_loop_values(values)
% Wrap each column of a string or categorical array in a struct: for cannot iterate over an object.
  if isa(values, 'matpca_labels')
    values = struct('matpca_column', arrayfun(@(k) values(:, k), 1:size(values(:, :), 2), 'UniformOutput', false));
  end
end
