"""The calling convention: errors, name-value pairs, ``nargout`` and input coercion."""
