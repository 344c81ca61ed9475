function Filtered = PCA_Filter_Noise(RawData, th, flag)
% PCA_FILTER_NOISE  RawData reconstructed from the components that explain TH percent.
%   With FLAG 1 the result stays centred.
  [scores, vectors] = PCA_Reduce_Dimension(RawData, th, flag);
  Filtered = scores * vectors';
end
