function matpca_check_no_inputs(min_count, ~)
% narginchk and nargoutchk, for a main function, which runs without arguments.
  if min_count > 0
    error('MATLAB:narginchk:notEnoughInputs', 'the function needs %d arguments, but runs with none', min_count);
  end
end
