function rounded = matpca_round_digits(~, x, digits, kind)
% MATLAB's round(x), round(x, n) and round(x, n, 'significant').
  if nargin < 3
    rounded = round(x);
    return
  end
  digits = double(digits);
  if nargin > 3 && strcmpi(kind, 'significant')
    digits = digits - floor(log10(abs(double(x)) + (x == 0))) - 1;
  end
  % Powers of ten are exact only for non-negative exponents.
  multiplier = 10 .^ max(digits, 0);
  divisor = 10 .^ max(-digits, 0);
  scaled = x .* multiplier ./ divisor;
  rounded = round(scaled) ./ multiplier .* divisor;
  is_unchanged = ~(abs(scaled) < flintmax(class(x)));
  rounded(is_unchanged) = x(is_unchanged);
end
