function matpca_trace_save(site, existing, varargin)
% Record the variables that save(VARARGIN{:}) writes. EXISTING is the caller's who.
  inputs = cellfun(@char, varargin, 'UniformOutput', false);
  is_option = strncmp(inputs, '-', 1);
  selectors = inputs(~is_option);
  selectors = selectors(2:end);
  if any(strcmpi(inputs, '-struct'))
    selectors = selectors(1:min(1, end));
  end
  if isempty(selectors)
    patterns = {'^(?!matpca_|ans$)'};
  elseif any(strcmpi(inputs, '-regexp'))
    patterns = selectors;
  else
    patterns = strcat('^', strrep(selectors, '*', '.*'), '$');
  end
  for index = 1:numel(patterns)
    names = existing(~cellfun('isempty', regexp(existing, [patterns{index} '.?'], 'start', 'once')));
    for name = reshape(names, 1, [])
      matpca_trace_record(site, name{1}, evalin('caller', [name{1} ';']), false);
    end
  end
end
