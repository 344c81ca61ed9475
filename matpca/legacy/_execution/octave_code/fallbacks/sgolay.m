function [smoothing, derivatives] = sgolay(order, frame, weights = ones(frame, 1))
% Savitzky and Golay's filters: least squares fits of a polynomial to a frame of samples.
  if mod(frame, 2) ~= 1 || order >= frame
    error('matpca:legacy:BadFrame', 'the frame length must be odd, and greater than the order');
  end
  powers = ((1:frame)' - (frame + 1) / 2) .^ (0:order);
  root = sqrt(weights(:));
  derivatives = ((root .* powers) \ diag(root))';
  smoothing = powers * derivatives';
end
