function matpca_trace_variables(site, is_intermediate, existing, varargin)
% Record those of the named variables that exist in the caller. Without names, record all of them;
% in the main workspace, a variable that is unchanged since its last event is recorded by name only.
% EXISTING is the caller's who: in Octave, evalin of a function call would overwrite its ans.
  persistent last_values
  if nargin == 0 || isempty(last_values)
    mlock();
    last_values = struct();
    if nargin == 0
      return
    end
  end
  names = varargin;
  if isempty(names)
    names = existing(~strncmp(existing, 'matpca_', 7) & ~strcmp(existing, 'ans'));
  end
  for index = 1:numel(names)
    name = names{index};
    if any(strcmp(name, existing))
      value = evalin('caller', [name ';']);
      if is_intermediate
        matpca_trace_record(site, name, value, true);
      elseif isempty(varargin) && isfield(last_values, name) && is_same_array(last_values.(name), value)
        matpca_trace_record(site, name, struct('matpca_unchanged', true), false);
      else
        last_values.(name) = value;
        matpca_trace_record(site, name, value, false);
      end
    end
  end
end

function is_same = is_same_array(first, second)
  is_same = isnumeric(first) && strcmp(class(first), class(second)) && isequaln(first, second);
end
