function code = matpca_translate_code(code)
% Translate the CODE of an eval call, if it has a call, operator or string that may need it.
  persistent pattern = matpca_send_request('get_translation_pattern');
  mlock();
  code = matpca_labels_to_char({code}){1};
  if ischar(code) && isrow(code) && ~isempty(regexp(code(code < 128), pattern, 'once'))
    code = matpca_send_request('translate', code);
  end
end
