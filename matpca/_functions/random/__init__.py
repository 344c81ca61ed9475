"""MATLAB's random number generators, and the functions that draw from them."""
