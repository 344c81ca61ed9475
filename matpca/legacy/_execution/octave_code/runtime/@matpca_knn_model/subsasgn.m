function model = subsasgn(model, index, value)
% Set an option of MODEL, which predict validates.
  require_property(index(1), {'NumNeighbors', 'Distance', 'DistanceWeight', 'BreakTies'}, 'setting');
  model.fields = subsasgn(model.fields, index, value);
end
