function fields = matpca_to_builtin(model)
% Return the properties of MODEL as a struct.
  fields = model.fields;
  fields.Y = matpca_decode_classes(fields.Y, model.labels);
  fields.ClassNames = matpca_decode_classes(fields.ClassNames, model.labels);
end
