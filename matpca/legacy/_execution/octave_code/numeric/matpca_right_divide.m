function x = matpca_right_divide(b, a)
% MATLAB's B / A.
  if isscalar(a) || ~isfloat(a) || ~isfloat(b)
    x = b / a;
  else
    x = matpca_left_divide(a', b')';
  end
end
