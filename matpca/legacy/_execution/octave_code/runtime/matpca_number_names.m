function names = matpca_number_names(stem, count)
% Return the row of names STEM1 to STEM<COUNT>.
  names = arrayfun(@(k) sprintf('%s%d', stem, k), 1:count, 'UniformOutput', false);
end
