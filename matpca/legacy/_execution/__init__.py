"""Run MATLAB code in GNU Octave."""
