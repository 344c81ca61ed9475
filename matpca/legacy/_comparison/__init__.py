"""Compare a MATLAB script with its Python port."""
