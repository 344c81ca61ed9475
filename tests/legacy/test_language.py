"""Main functions, queries for the release, and values that are read from figures."""

import numpy as np
from legacy_support import requires_octave, run_source, run_without_errors, write_file
from numpy.testing import assert_array_equal

from matpca import legacy

pytestmark = requires_octave


def test_main_function_runs_with_no_arguments(tmp_path):
    source = """
        function count = main(varargin)
        persistent cache
        narginchk(0, 2);
        count = numel(varargin) + nargin + numel(cache);
        options = [{'a'}, varargin];
        parameter_count = nargin('helper');
        end
        """
    write_file(tmp_path / "helper.m", "function helper(a, b)\n")
    workspace = legacy.run(write_file(tmp_path / "main.m", source))
    assert workspace.errors == []
    assert (workspace["count"], workspace["options"], workspace["parameter_count"]) == (0, ["a"], 2)
    assert "varargin" not in workspace


def test_queries_are_answered_as_a_current_release_with_toolboxes(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        products = ver;
        has_product = any(strcmp({products.Name}, 'Statistics and Machine Learning Toolbox'));
        has_license = license('test', 'statistics_toolbox');
        is_older = [verLessThan('matlab', '8.0'), verLessThan('matlab', '99.1'), ...
                    isMATLABReleaseOlderThan("R2020b"), isMATLABReleaseOlderThan('R2024a')];
        directory = toolboxdir('stats');
        release = version('-release');
        packages = pkg('list');
        """,
    )
    assert (workspace["has_product"], workspace["has_license"]) == (True, 1)
    assert_array_equal(workspace["is_older"], [False, True, False, False])
    assert workspace["directory"].endswith("stats")
    assert [note for note in workspace.notes if workspace["release"] in note] == workspace.notes


def test_map_accepts_an_empty_key(tmp_path):
    source = (
        "m = containers.Map; m('') = 3; n = containers.Map({'a', ''}, {1, 2}); r = [m(''), n('')];"
    )
    assert_array_equal(run_without_errors(tmp_path, source)["r"], [3, 2])


def test_text_files_are_written_with_five_digits_by_default(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        csvwrite('a.csv', 100 * pi);  dlmwrite('b.txt', 100 * pi, '\\t');
        dlmwrite('c.txt', 100 * pi, 'precision', 7);
        r = [csvread('a.csv'), load('b.txt'), load('c.txt')];
        """,
    )
    assert_array_equal(workspace["r"], [314.16, 314.16, 314.1593])


def test_csvread_rejects_text_in_the_range_that_it_reads(tmp_path):
    write_file(tmp_path / "data.csv", "id,a,b\nx,1e3,NaN\ny,-Inf,4\n")
    offsets = ["", ", 1, 0", ", 0, 1", ", 1, 1", ", 1, 1, [1 1 2 2]"]
    source = "".join(f"r{k} = csvread('data.csv'{text});\n" for k, text in enumerate(offsets))
    workspace = run_source(tmp_path, source)
    assert [error.line for error in workspace.errors] == [1, 2, 3]
    assert "row 2, field 1" in workspace.errors[1].message
    np.testing.assert_equal(
        [workspace["r3"], workspace["r4"]], [[[1000, np.nan], [-np.inf, 4]]] * 2
    )


def test_figure_properties_are_those_that_were_set(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        ax = subplot(1, 2, 1);  xlim([10 20]);  title('a');  hold on
        from_function = xlim;  from_get = get(gca, 'XLim');  upper = ax.XLim(2);
        ax.XLim = [1; 2];  from_property = xlim(ax);
        axis([0 1 5 6]);  from_axis = ylim;
        h = plot(1:3);  set(h, 'YData', [4 5 6], 'Color', 'r');  data = h.YData;
        """,
    )
    expected = {"from_function": [10, 20], "from_get": [10, 20], "upper": 20}
    expected |= {"from_property": [1, 2], "from_axis": [5, 6], "data": [4, 5, 6]}
    np.testing.assert_equal(dict(workspace), expected)
    assert workspace.notes == []


def test_figure_values_are_unverified_if_printed_but_not_if_drawn(tmp_path):
    port = write_file(tmp_path / "port.py", "import numpy as np\nx = np.sqrt(np.arange(1, 7))\n")
    source = "x = sqrt(1:6); h = histogram(x); limits = ylim; line(xlim, limits);\n"
    assert legacy.compare(write_file(tmp_path / "drawn.m", source), port).verdict == "match"
    script = write_file(tmp_path / "computed.m", source + "disp(sum(h.Values));\n")
    assert legacy.compare(script, port).verdict == "unverified"


def test_other_figure_values_invalidate_what_uses_them(tmp_path):
    workspace = run_source(
        tmp_path,
        """
        first = subplot(1, 2, 1);  xlim([1 2]);  plot(1:3);  after_plot = xlim;
        xlim([1 2]);  axis tight;  after_mode = xlim;
        subplot(1, 2, 2);  xlim([3 4]);  other_axes = first.XLim;
        h = histogram(1:9);  counts = h.Values;  total = sum(counts) / 2;  count = size(counts, 2);
        text(max(xlim), total, sprintf('%g', total));  clicked = ginput(1);  colors = parula(3);
        if counts(1) > 2, branch = 1; else, branch = 2; end
        values = 1:3;  values(2) = total;
        for k = 1:length(counts), last = k; end
        coeff = pca(counts);
        """,
    )
    assert dict(workspace) == {}
    assert [error.line for error in workspace.errors] == [6, 7, 8, 9]
    assert {error.identifier for error in workspace.errors} == {"matpca:legacy:Unsupported"}
    (note,) = workspace.notes
    assert note.startswith("after_plot, after_mode, other_axes, counts, total, count, clicked")
