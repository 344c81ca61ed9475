function matpca_remove_autoloads()
% Remove each autoload entry for which a shim or a user's file exists: autoload overrides the path.
  shim_directories = {getenv('MATPCA_SESSION'), fileparts(fileparts(mfilename('fullpath')))};
  for entry = autoload()(:)'
    file = file_in_loadpath([entry.function '.m']);
    if ~isempty(file) && any(cellfun(@(prefix) strncmp(file, prefix, numel(prefix)), shim_directories))
      autoload(entry.function, entry.file, 'remove');
    end
  end
end
