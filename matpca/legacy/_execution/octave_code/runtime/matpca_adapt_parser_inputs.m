function inputs = matpca_adapt_parser_inputs(parser, varargin)
% Convert the strings that name a parameter of an inputParser to char. Values remain strings.
  inputs = varargin;
  for k = find(cellfun('isclass', inputs, 'string') & isa(parser, 'inputParser'))
    if isscalar(inputs{k}) && any(strcmpi(char(inputs{k}), parser.Parameters))
      inputs{k} = char(inputs{k});
    end
  end
end
