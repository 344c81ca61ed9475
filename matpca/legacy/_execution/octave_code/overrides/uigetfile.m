function [name, directory, filter] = uigetfile(varargin)
% uigetfile, from the answers given to the run.
  [directory, stem, extension] = fileparts(matpca_send_request('prompt', 'Which file?'));
  name = [stem extension];
  directory = [ifelse(isempty(directory), '.', directory) filesep()];
  filter = 1;
end
