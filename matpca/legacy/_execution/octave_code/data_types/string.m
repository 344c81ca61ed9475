classdef string < matpca_labels
% A string array. Its text functions are generated: see data_types.py.
  methods
    function strings = string(value = {''}, varargin)
      matpca_require_form(nargin <= 1, 'string', 'a format or a locale');
      strings.matpca_class = 'string';
      if ischar(value) && isrow(value)
        strings.texts = {value};
      else
        strings.texts = matpca_to_texts(value);
      end
      strings.texts(cellfun('isempty', strings.texts) & cellfun('isclass', strings.texts, 'char')) = {''};
    end
    function [strings, parts, order] = unify(strings, values)
    % Return the texts of each of VALUES as strings, and the distinct texts in ascending order.
      parts = cellfun(@matpca_to_texts, values, 'UniformOutput', false);
      if nargout > 2
        order = unique(matpca_list_texts(parts));
      end
    end
    function strings = plus(left, right)
      % A fast path for loops.
      if isa(left, 'string') && isscalar(left.texts) && ~isa(right, 'categorical')
        texts = [left.texts, reshape(matpca_to_texts(right), 1, [])];
        if numel(texts) == 2 && iscellstr(texts)
          strings = left;
          strings.texts = {[texts{:}]};
          return
        end
      end
      [strings, parts] = matpca_unify_labels({left, right});
      matpca_require_form(isstring(strings), 'plus', ['a ' class(strings)]);
      % The indices are broadcast, so that cellfun needs no implicit expansion.
      indices = cellfun(@(part) reshape(1:numel(part), size(part)), parts, 'UniformOutput', false);
      shape = size(indices{1} + indices{2});
      heads = reshape(parts{1}(indices{1} + zeros(shape)), shape);
      tails = reshape(parts{2}(indices{2} + zeros(shape)), shape);
      is_present = cellfun('isclass', heads, 'char') & cellfun('isclass', tails, 'char');
      texts = cell(shape);
      texts(is_present) = cellfun(@horzcat, heads(is_present), tails(is_present), 'UniformOutput', false);
      strings = with_texts(strings, texts);
    end
    function strings = strcat(varargin)
    % Unlike strcat of char arrays, this keeps trailing whitespace.
      strings = string(varargin{1});
      for k = 2:nargin
        strings = plus(strings, varargin{k});
      end
    end
    function numbers = double(strings), numbers = str2double(cellstr(strings)); end
    function counts = strlength(strings)
      counts = strlength(cellstr(strings));
      counts(ismissing(strings)) = NaN;
    end
    function [groups, names] = grp2idx(strings)
      matpca_require_form(isvector(strings), 'grp2idx', 'a string matrix');
      names = cellstr(unique(rmmissing(strings), 'stable'))(:);
      names(cellfun('isempty', names)) = [];
      [is_present, groups] = ismember(reshape(strings, [], 1), names);
      groups(~is_present) = NaN;
    end
    function varargout = struct(varargin)
      varargin(1:2:end) = matpca_labels_to_char(varargin(1:2:end));
      varargout = {builtin('struct', varargin{:})};
    end
    function varargout = feval(name, varargin)
      [varargout{1:nargout}] = builtin('feval', matpca_to_char(name), varargin{:});
    end
    function text = sprintf(format, varargin)
      text = sprintf(matpca_expand_labels([{format}, varargin]){:});
      if isa(format, 'string')
        text = string(text);
      end
    end
  end
end
