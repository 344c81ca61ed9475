function texts = matpca_to_texts(value)
% Convert VALUE as string does, to a cell array of char rows in which a missing element is [].
  if isa(value, 'string') || isa(value, 'categorical')
    texts = get_texts(value);
  elseif ischar(value) && isempty(value)
    texts = {''};
  elseif ischar(value) && ismatrix(value)
    texts = num2cell(value, 2);
  elseif iscell(value)
    texts = value;
    for k = find(~cellfun('isclass', value, 'char') | cellfun('size', value, 1) > 1)(:)'
      element = matpca_to_texts(value{k});
      matpca_require_form(numel(element) <= 1, 'string', 'a cell that holds an array');
      texts(k) = [element, {[]}](1);
    end
  elseif isnumeric(value) && isscalar(value) && isreal(value) && value == fix(value) && abs(value) < 1e15
    texts = {sprintf('%d', value)};
  elseif islogical(value)
    texts = reshape({'false', 'true'}(value + 1), size(value));
  else
    matpca_require_form(isnumeric(value), 'string', ['conversion of a ' class(value)]);
    texts = cell(size(value));
    is_integer = isreal(value) & value == fix(value) & abs(value) < 1e15;
    texts(is_integer) = ostrsplit(sprintf('%d,', value(is_integer)), ',')(1:nnz(is_integer));
    is_other = ~is_integer & ~isnan(value);
    texts(is_other) = arrayfun(@num2str, value(is_other), 'UniformOutput', false);
  end
end
