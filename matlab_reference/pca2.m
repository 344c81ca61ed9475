function [eigVect, Score, lambda, sum_ratio, meanValue] = pca2(data)
% PCA2  Eigenpairs of data'*data/(n-1), largest first. The data is not centred.
%   SUM_RATIO is the cumulative fraction of LAMBDA. MEANVALUE is the column
%   means, which do not affect the other outputs.
  [vectors, values] = eig(data' * data / (size(data, 1) - 1));
  % eig sorts ascending for a symmetric matrix; rounding can make a zero negative.
  eigVect = fliplr(vectors);
  lambda = max(flipud(diag(values)), 0);
  Score = data * eigVect;
  cumulative = cumsum(lambda);
  sum_ratio = cumulative / cumulative(end);
  meanValue = mean(data, 1);
end
