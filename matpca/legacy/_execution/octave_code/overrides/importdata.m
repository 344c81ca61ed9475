function varargout = importdata(name, varargin)
% importdata. A workbook with text gives a struct, and one of several sheets a field for each.
  name = char(name);
  if isempty(regexpi(name, '\.(xls[xmb]?|ods)$', 'once'))
    inputs = matpca_resolve_file_argument([{name}, varargin], 'text');
    [varargout{1:max(nargout, 1)}] = matpca_call_original('importdata', inputs{:});
    return
  end
  [data, textdata] = deal(struct());
  for sheet = cellstr(sheetnames(name))'
    [numbers, text] = xlsread(name, sheet{1});
    field = matlab.lang.makeValidName(sheet{1});
    if ~isempty(numbers), data.(field) = numbers; end
    if ~isempty(text), textdata.(field) = text; end
  end
  has_text = numfields(textdata) > 0;
  if numel(union(fieldnames(data), fieldnames(textdata))) <= 1
    [data, textdata] = deal(get_only_field(data), get_only_field(textdata));
  end
  varargout = {data, NaN, 0};
  if has_text && isempty(data)
    varargout{1} = textdata;
  elseif has_text
    varargout{1} = struct('data', {data}, 'textdata', {textdata});
  end
end

function value = get_only_field(sheets)
  value = [struct2cell(sheets); {[]}]{1};
end
