function varargout = predict(model, varargin)
% Classify rows with the current properties of MODEL.
  varargout = matpca_dispatch_call('predict', nargout, [{model.fields}, varargin], []);
  varargout{1} = matpca_decode_classes(varargout{1}, model.labels);
end
