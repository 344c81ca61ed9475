function outputs = matpca_access_limits(name, output_count, inputs)
% Set or query the limits or ticks of axes, as the function NAME does.
  handle = gca();
  if ~isempty(inputs) && isa(inputs{1}, 'matpca_handle')
    handle = inputs{1};
    inputs(1) = [];
  end
  names = {regexprep(name, {'caxis', 'ticks'}, {'clim', 'tick'})};
  if strcmp(name, 'axis')
    names = {'xlim', 'ylim'};
  end
  outputs = repmat({matpca_unknown()}, 1, output_count);
  if isempty(inputs)
    % axis also returns the limits of a third axis, if the view has one.
    if isscalar(names) && output_count
      outputs{1} = matpca_access_figure('get', matpca_get_id(handle), names{1});
    end
  elseif isscalar(inputs) && isa(inputs{1}, 'double') && (isscalar(names) || numel(inputs{1}) == 4)
    values = reshape(inputs{1}, [], numel(names));
    for k = 1:numel(names)
      set(handle, names{k}, values(:, k));
    end
  else
    matpca_access_figure('forget');
  end
end
