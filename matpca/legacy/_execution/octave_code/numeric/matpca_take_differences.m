function x = matpca_take_differences(~, x, order = 1, dimension = [])
% MATLAB's diff. Without DIMENSION, each step takes the first dimension whose length is not 1.
  if isempty(order)
    order = 1;
  end
  for step = 1:order
    if isempty(dimension)
      x = diff(x);
    elseif size(x, dimension) > 1
      x = diff(x, 1, dimension);
    else
      shape = size(x, 1:max(ndims(x), dimension));
      shape(dimension) = 0;
      x = zeros(shape, class(+x));
    end
  end
end
