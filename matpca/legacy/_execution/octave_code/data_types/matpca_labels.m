classdef matpca_labels
% An array of texts: the indexing and shape that string, categorical and matpca_dates share.
  properties
    % A cell array of char rows. A missing element is [].
    texts = {};
    % The class, which identifies an object that save has converted to a struct.
    matpca_class = '';
  end
  methods
    function varargout = subsref(labels, index)
      if strcmp(index(1).type, '()')
        labels.texts = labels.texts(index(1).subs{:});
        varargout = {labels};
        if numel(index) > 1
          varargout = {subsref(labels, index(2:end))};
        end
      else
        matpca_require_form(isstring(labels) && strcmp(index(1).type, '{}'), class(labels), 'this index');
        varargout = {matpca_subsref(cellstr(labels), index)};
      end
    end
    function labels = subsasgn(labels, index, value)
      if ~isa(labels, 'matpca_labels') || builtin('numel', labels) == 0
        labels = with_texts(value, {});  % The variable is undefined.
      end
      is_supported = strcmp(index(1).type, '()') || (isstring(labels) && ischar(value) && strcmp(index(1).type, '{}'));
      matpca_require_form(isscalar(index) && is_supported, class(labels), 'this assignment');
      if isnumeric(value) && size_equal(value, [])
        labels.texts(index.subs{:}) = [];
      else
        [labels, parts] = unify(labels, {labels, value});
        labels.texts(index.subs{:}) = parts{2};
      end
    end
    function last = end(labels, dimension, dimension_count)
      extent = [size(labels.texts), ones(1, dimension_count)];
      last = ifelse(dimension == dimension_count, prod(extent(dimension:end)), extent(dimension));
    end
    function varargout = size(labels, varargin)
      [varargout{1:max(nargout, 1)}] = size(labels.texts, varargin{:});
    end
    function count = numel(labels, varargin), count = ifelse(nargin > 1, 1, numel(labels.texts)); end
    function result = isstring(labels), result = isa(labels, 'string'); end
    function mask = ismissing(labels, varargin)
      matpca_require_form(nargin == 1, 'ismissing', ['an indicator for a ' class(labels)]);
      mask = ~cellfun('isclass', labels.texts, 'char');
    end
    function labels = rmmissing(labels, varargin)
      matpca_require_form(nargin == 1 && isvector(labels.texts), 'rmmissing', ['this ' class(labels) ' input']);
      labels.texts = labels.texts(~ismissing(labels));
    end
    function texts = cellstr(labels)
      texts = labels.texts;
      texts(ismissing(labels)) = {ifelse(isa(labels, 'categorical'), '<undefined>', '')};
    end
    function text = char(varargin)
      inputs = matpca_labels_to_char(varargin);
      text = char(inputs{:});
    end
    function disp(labels), disp(char(labels)); end
    function cells = num2cell(labels, varargin)
      cells = cellfun(@(texts) with_texts(labels, texts), split_cells(labels.texts, varargin{:}), 'UniformOutput', false);
    end
    function labels = horzcat(varargin), labels = cat(2, varargin{:}); end
    function labels = vertcat(varargin), labels = cat(1, varargin{:}); end
    function labels = cat(dimension, varargin)
      [labels, parts] = matpca_unify_labels(varargin);
      labels.texts = cat(dimension, parts{:});
    end
    function mask = eq(left, right)
      % A fast path for loops. Only text that categorical would trim needs the general one.
      if isa(right, 'string') && isscalar(right.texts) && ischar(right.texts{1}) && isa(left, 'matpca_labels')
        right = right.texts{1};
      end
      if ischar(right) && isrow(right) && ~isempty(right) && ~any(isspace(right([1, end]))) && ~isa(left, 'matpca_dates')
        mask = strcmp(left.texts, right);
        return
      end
      keys = matpca_get_label_keys({left, right});
      mask = keys{1} == keys{2};
    end
    function mask = ne(left, right), mask = ~eq(left, right); end
    function result = isequal(varargin)
      is_text = @(value) isa(value, 'matpca_labels') || ischar(value) || iscellstr(value);
      result = all(cellfun(is_text, varargin)) && isequal(matpca_get_label_keys(varargin){:});
    end
    function [mask, indices] = ismember(labels, members, varargin)
      if ~isa(labels, 'matpca_labels') && ~isa(members, 'matpca_labels')
        [mask, indices] = matpca_forward_call('ismember', [{labels, members}, varargin]);
        return
      end
      matpca_require_form(nargin == 2, 'ismember', 'options for strings or categories');
      keys = matpca_get_label_keys({labels, members});
      present = find(~isnan(keys{2}(:)))(end:-1:1);  % The lowest index is assigned last.
      index_by_key = zeros(max([keys{1}(:); keys{2}(:); 0]) + 1, 1);
      index_by_key(keys{2}(present)) = present;
      keys{1}(isnan(keys{1})) = numel(index_by_key);
      indices = reshape(index_by_key(keys{1}), size(keys{1}));
      mask = indices > 0;
    end
    function [labels, order] = sort(labels, varargin)
      if ~isa(labels, 'matpca_labels')
        [labels, order] = matpca_forward_call('sort', [{labels}, varargin]);
        return
      end
      direction = matpca_labels_to_char(varargin);
      is_supported = isvector(labels.texts) && nargin <= 2 && all(strcmp(direction, 'ascend') | strcmp(direction, 'descend'));
      matpca_require_form(is_supported, 'sort', ['this ' class(labels) ' input']);
      [~, order] = sort(matpca_get_label_keys({labels}){1}, direction{:});
      labels.texts = labels.texts(order);
    end
    function varargout = unique(labels, varargin)
      if ~isa(labels, 'matpca_labels')
        [varargout{1:max(nargout, 1)}] = matpca_forward_call('unique', [{labels}, varargin]);
        return
      end
      is_stable = matpca_is_stable_order('unique', varargin);
      keys = matpca_get_label_keys({labels}){1}(:);
      [sorted_keys, order] = sort(keys);
      is_first = diff([0; sorted_keys]) ~= 0;  % Missing elements are all distinct.
      first = order(is_first);
      groups = zeros(size(keys));
      groups(order) = cumsum(is_first);
      if is_stable
        [first, permutation] = sort(first);
        [~, positions] = sort(permutation);
        groups = positions(groups);
      end
      shape = ifelse(isrow(labels.texts), {1, []}, {[], 1});
      labels.texts = reshape(labels.texts(first), shape{:});
      varargout = {labels, first, groups};
    end
    function [groups, names] = findgroups(labels, varargin)
      matpca_require_form(nargin == 1 && isvector(labels.texts), 'findgroups', 'several grouping variables');
      names = rmmissing(unique(labels));
      [is_present, groups] = ismember(labels, names);
      groups(~is_present) = NaN;
    end

    function texts = get_texts(labels), texts = labels.texts; end
    function labels = with_texts(labels, texts), labels.texts = texts; end
    function value = matpca_to_builtin(labels)
      value = cellstr(labels);
      if isscalar(value)
        value = value{1};
      end
    end
  end
end

function cells = split_cells(texts, varargin)
  matpca_require_form(nargin == 1, 'num2cell', 'dimensions for strings or categories');
  cells = num2cell(texts);
end
