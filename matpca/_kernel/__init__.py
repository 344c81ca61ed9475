"""The numerical kernel: row blocks, moments and spectra. It knows nothing of MATLAB."""
