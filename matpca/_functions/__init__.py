"""MATLAB's functions, one module each: validate, call the kernel, fix signs, pack."""
