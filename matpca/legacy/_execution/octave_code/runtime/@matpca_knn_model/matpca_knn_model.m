function model = matpca_knn_model(fields = struct(), labels = [])
% The model of fitcknn: its properties with encoded classes, and the original LABELS.
% This is not a classdef, because Octave cannot save those.
  model = class(struct('fields', {fields}, 'labels', {labels}), 'matpca_knn_model');
end
