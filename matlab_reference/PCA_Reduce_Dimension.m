function [TransData, Principal_Componentvec, meanValue] = PCA_Reduce_Dimension(data, threshold, flag)
% PCA_REDUCE_DIMENSION  The fewest leading components that explain THRESHOLD percent.
%   FLAG 1 takes them from pca, which centres. FLAG 0 takes them from pca2.
  if ~(threshold >= 0 && threshold <= 100)
    error('matpca:BadThreshold', 'threshold must be a percentage from 0 to 100');
  end
  if flag == 1
    [vectors, scores, variances] = pca(data);
  elseif flag == 0
    [vectors, scores, variances] = pca2(data);
  else
    error('matpca:BadFlag', 'flag must be 0 or 1');
  end
  component_count = numel(variances);
  if threshold < 100
    cumulative = cumsum(variances);
    component_count = find(cumulative >= cumulative(end) * threshold / 100, 1);
  end
  TransData = scores(:, 1:component_count);
  Principal_Componentvec = vectors(:, 1:component_count);
  meanValue = mean(data, 1);
end
