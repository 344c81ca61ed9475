function seconds = timeit(callback, output_count = 0)
% Measure the duration of one call of CALLBACK.
  outputs = cell(1, output_count);
  start = tic();
  [outputs{:}] = callback();
  seconds = toc(start);
end
