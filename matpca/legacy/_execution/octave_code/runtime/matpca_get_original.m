function original = matpca_get_original(name)
% Return a handle to Octave's function NAME, which a shim shadows, or [] if Octave has none.
% A cell array of names, given before the shims are on the path, records those functions.
  persistent originals = struct();
  mlock();
  if iscell(name)
    autoloads = autoload();
    for item = name(:)'
      entry = autoloads(strcmp({autoloads.function}, item{1}));
      if ~isempty(entry)
        originals.(item{1}) = @(varargin) call_autoloaded(entry, varargin{:});
      elseif exist(item{1}, 'builtin')
        originals.(item{1}) = @(varargin) builtin(item{1}, varargin{:});
      elseif any(exist(item{1}, 'file') == [2 3])
        originals.(item{1}) = str2func(item{1});
      end
    end
  elseif isfield(originals, name)
    original = originals.(name);
  else
    original = [];
  end
end

function varargout = call_autoloaded(entry, varargin)
% Restore the autoload ENTRY for one call: a handle to its function would resolve to the shim.
  autoload(entry.function, entry.file);
  unwind_protect
    [varargout{1:nargout}] = feval(entry.function, varargin{:});
  unwind_protect_cleanup
    autoload(entry.function, entry.file, 'remove');
  end_unwind_protect
end
