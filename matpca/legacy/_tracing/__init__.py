"""Record the values that a MATLAB script or a Python port computes."""
