function y = sgolayfilt(x, order, frame, weights = [], dim = [])
% Smooth with sgolay's filters. The first and last frames give the transients.
  if isempty(weights)
    weights = ones(frame, 1);
  end
  if isequal(dim, 2) || (isempty(dim) && isrow(x))
    y = sgolayfilt(x.', order, frame, weights, 1).';
    return
  end
  filters = sgolay(order, frame, weights);
  half = (frame - 1) / 2;
  y = [filters(1:half, :) * x(1:frame, :)
       conv2(x, filters(half + 1, end:-1:1)', 'valid')
       filters(half + 2:end, :) * x(end - frame + 1:end, :)];
end
