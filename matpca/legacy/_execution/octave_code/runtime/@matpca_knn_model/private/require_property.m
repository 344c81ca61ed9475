function require_property(index, names, action)
% Raise an error unless INDEX selects one of the properties NAMES.
  is_property = strcmp(index.type, '.') && any(strcmp(index.subs, names));
  matpca_require_form(is_property, 'fitcknn', [action ' anything but ' strjoin(names(:)', ', ')]);
end
