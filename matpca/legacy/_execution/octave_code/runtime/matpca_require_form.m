function matpca_require_form(is_supported, name, form)
% Raise matpca:legacy:Unsupported for FORM, which describes a call of NAME, unless IS_SUPPORTED.
  if ~is_supported
    error('matpca:legacy:Unsupported', '%s: %s is not supported; run the script in MATLAB with matpca instrument.', name, form);
  end
end
