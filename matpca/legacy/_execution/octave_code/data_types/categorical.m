classdef categorical < matpca_labels
% A categorical array that is not ordinal or protected.
  properties
    % The categories in their order, as a column.
    levels = cell(0, 1);
  end
  methods
    function labels = categorical(values = [], value_set, names, varargin)
      has_options = nargin > 3 || (nargin > 2 && ischar(matpca_to_char(value_set)) && ~isobject(names) && ~iscell(names));
      matpca_require_form(~has_options, 'categorical', 'options such as Ordinal');
      matpca_require_form(~ischar(values), 'categorical', 'a char array');
      labels.matpca_class = 'categorical';
      if isnumeric(values) || islogical(values)
        if nargin < 2
          value_set = unique(values(~isnan(values)));
        end
        [~, codes] = ismember(values, value_set);
        levels = matpca_to_texts(value_set);
        if any(value_set ~= fix(value_set))
          levels = arrayfun(@(value) sprintf('%.5g', value), value_set, 'UniformOutput', false);
        end
      else
        texts = to_category_names(values);
        if nargin > 1
          levels = to_category_names(value_set);
        elseif isa(values, 'categorical')
          levels = categories(values);
        else
          levels = unique(matpca_list_texts({texts}));
        end
        codes = matpca_find_texts(texts, levels);
      end
      if nargin > 2
        matpca_require_form(numel(names) == numel(levels), 'categorical', 'unequal numbers of values and names');
        levels = to_category_names(names);
      end
      is_distinct = nargin > 2 || numel(unique(matpca_list_texts({levels}))) == numel(levels);
      matpca_require_form(iscellstr(levels) && is_distinct, 'categorical', 'values without distinct names');
      labels.texts = reshape([{[]}; levels(:)](codes + 1), size(values));
      labels.levels = append_categories(cell(0, 1), levels);
    end
    function [labels, parts, order] = unify(labels, values)
    % Return the texts of each of VALUES, and add the categories that LABELS lacks.
      parts = cell(size(values));
      labels.levels = cell(0, 1);
      is_categorical = cellfun('isclass', values, 'categorical');
      for k = [find(is_categorical), find(~is_categorical)]
        is_text = ~(isnumeric(values{k}) || islogical(values{k})) || isempty(values{k});
        matpca_require_form(is_text, 'categorical', 'a combination with numbers');
        if is_categorical(k)
          [parts{k}, added] = deal(get_texts(values{k}), categories(values{k}));
        else
          parts{k} = to_category_names(values{k});
          added = unique(matpca_list_texts(parts(k)));
        end
        labels.levels = append_categories(labels.levels, added);
      end
      order = labels.levels;
    end
    function names = categories(labels), names = labels.levels; end
    function mask = isundefined(labels), mask = ismissing(labels); end
    function codes = double(labels), codes = matpca_get_label_keys({labels}){1}; end
    function [codes, names] = grp2idx(labels)
      matpca_require_form(isvector(labels), 'grp2idx', 'a categorical matrix');
      [codes, names] = deal(double(labels)(:), labels.levels);
    end
    function counts = countcats(labels, varargin)
      matpca_require_form(nargin == 1 && isvector(labels), 'countcats', 'a matrix or a dimension');
      counts = sum(double(labels)(:) == 1:numel(labels.levels), 1);
      if iscolumn(labels)
        counts = counts';
      end
    end
  end
end

function texts = to_category_names(values)
% Trim the text of VALUES. Empty text is undefined.
  texts = matpca_to_texts(values);
  is_text = cellfun('isclass', texts, 'char');
  texts(is_text) = strtrim(texts(is_text));
  texts(cellfun('isempty', texts)) = {[]};
end

function levels = append_categories(levels, added)
  levels = [levels; added(:)];
  [~, first] = unique(levels, 'first');
  levels = reshape(levels(sort(first)), [], 1);
end
