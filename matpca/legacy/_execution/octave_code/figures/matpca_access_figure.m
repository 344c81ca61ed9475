function result = matpca_access_figure(action, id, name, value)
% Keep the graphics properties that the script set, for as long as MATLAB is certain to keep them.
% Handles with different IDs may be one object, so each property is known for one ID at most.
  persistent properties = struct();
  persistent last_id = 1;
  persistent axes_id = 1;
  mlock();
  switch action
    case 'make_id'
      result = ++last_id;
    case 'get_axes_id'
      result = axes_id;
    case 'forget'
      properties = struct();
    case 'draw'  % Drawing may reset any property, and select other axes.
      properties = struct();
      axes_id = ++last_id;
    case 'set'
      name = lower(name);
      is_vector = ~isempty(regexp(name, '^([xyzc]lim|[xyz]tick|position)$', 'once'));
      is_verbatim = ~isempty(regexp(name, '^([xyzc]data|fontsize|linewidth|markersize)$', 'once'));
      if strcmp(name, 'userdata') || (isa(value, 'double') && (is_vector || is_verbatim))
        if is_vector || (is_verbatim && isvector(value) && name(1) ~= 'c')
          value = value(:)';
        end
        properties.(name) = {id, value};
      elseif isempty(regexp(name, '(color|label|name|string|style|visible|weight)$', 'once'))
        properties = struct();
      end
    case 'get'
      name = lower(name);
      if isfield(properties, name) && properties.(name){1} == id
        result = properties.(name){2};
      elseif regexp(name, '^([xyz]?label|[xyz]axis|(sub)?title|children|parent|legend|annotation|currentaxes)$')
        result = matpca_handle();
      else
        result = matpca_unknown();
      end
  end
end
