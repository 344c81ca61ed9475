"""The image, outlier, smoothing and classification functions that PCA scripts call.

Each implements the forms whose behaviour in MATLAB has evidence, and rejects every other.
"""
