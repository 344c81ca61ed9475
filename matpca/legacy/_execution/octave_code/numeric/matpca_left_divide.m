function x = matpca_left_divide(a, b)
% MATLAB's A \ B. Where the solution is not unique, Octave returns the one of minimum norm instead.
  if ~isfloat(a) || ~isfloat(b) || isscalar(a) || isempty(a) || rows(a) ~= rows(b) ...
     || issparse(a) && rows(a) >= columns(a) || ~all(isfinite(a(:)))
    x = a \ b;
  elseif issparse(a)
    error('matpca:legacy:Unsupported', 'an underdetermined sparse system is not supported');
  elseif ~issquare(a)
    % The basic solution, with a zero for each column that pivoting leaves beyond the rank.
    [q, r, pivots] = qr(full(a), 0);
    diagonal = abs(r(1:rows(r) + 1:rows(r) ^ 2));
    count = nnz(diagonal > max(size(a)) * eps(class(a)) * diagonal(1));
    x = zeros(columns(a), columns(b), class([a([]), b([])]));
    x(pivots(1:count), :) = r(1:count, 1:count) \ (q(:, 1:count)' * b);
  elseif rcond(a) > eps(class(a))
    x = a \ b;
  else
    [lower_factor, upper_factor, pivots] = lu(full(a), 'vector');
    if ~all(diag(upper_factor))
      error('matpca:legacy:Unsupported', 'division by a singular matrix is not supported');
    end
    x = substitute_back(upper_factor, substitute_back(rot90(lower_factor, 2), b(flip(pivots), :))(end:-1:1, :));
  end
end

function x = substitute_back(triangle, x)
  for k = rows(x):-1:1
    x(k, :) = (x(k, :) - triangle(k, k + 1:end) * x(k + 1:end, :)) / triangle(k, k);
  end
end
