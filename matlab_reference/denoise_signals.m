function Filtered = denoise_signals(signals, th, flag)
% DENOISE_SIGNALS  The driver: filter signals stored one per row, and restore their means.
%   In Python this is denoise(signals.T, th, Centered=flag).T
  Filtered = PCA_Filter_Noise(signals', th, flag)';
  if flag == 1
    Filtered = bsxfun(@plus, Filtered, mean(signals, 2));
  end
end
