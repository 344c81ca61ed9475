classdef matpca_dates < matpca_labels
% A column that readtable would return as datetime or duration. It can only be indexed and plotted.
  methods
    function dates = matpca_dates(texts = {})
      dates.matpca_class = 'matpca_dates';
      dates.texts = texts;
    end
    function [dates, parts, order] = unify(dates, values)
      is_supported = nargout < 3 && all(cellfun('isclass', values, 'matpca_dates'));
      matpca_require_form(is_supported, 'datetime', 'comparison, sorting or conversion');
      parts = cellfun(@(value) get_texts(value), values, 'UniformOutput', false);
    end
    function texts = cellstr(~), matpca_require_form(false, 'datetime', 'conversion to text'); end
    function text = char(~), matpca_require_form(false, 'datetime', 'conversion to text'); end
    function disp(dates), disp(char(matpca_to_builtin(dates))); end
    function texts = matpca_to_builtin(dates)
      texts = dates.texts;
      texts(ismissing(dates)) = {''};
    end
  end
end
