"""`legacy.run` and `legacy.call`: dispatch, translation, failures and value conversion."""

import os

import numpy as np
import pytest
from legacy_support import get_sizes, requires_octave, run_source, run_without_errors, write_file
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from scipy.signal import savgol_filter

import matpca
from matpca import MatpcaError, legacy
from matpca._functions.registry import FUNCTIONS, TOOLBOX_FUNCTIONS

pytestmark = requires_octave


def test_every_function_is_dispatched_with_matlab_shapes(tmp_path, hald):
    workspace = run_without_errors(
        tmp_path,
        """
        load hald
        X = ingredients;
        [coeff, score, latent, t2, explained, mu] = pca(X, 'NumComponents', 2);
        [Z, m, s] = zscore(X);  [Zr, mr] = zscore(X, 0, 2);  [Z3, m3] = zscore(cat(3, X, 2*X));
        [V, D, W] = eig(cov(X));  e = eig(cov(X));  sv = svd(X);  [U, S] = svd(X, 'econ');
        [R, P] = corrcoef(X);  rho = corr(X, heat);  xy = cov(X(:,1), heat);
        sd = std(X);  vr = var(X, 0, 2, 'omitnan');
        sall = std(X, 0, 'all');  s1 = std(X(1,:), 0, 1);
        [N, C] = normalize(X);  [Y, PS] = mapminmax(X');  back = mapminmax('reverse', Y, PS);
        q = prctile(X, 50);  qs = prctile(X, [25 75]);  qrow = prctile(heat, [25 75]);
        qcol = prctile(heat, [25; 75]);  qdim = quantile(heat, [.1 .9], 1);  q2 = prctile(X, 50, 2);
        dt = detrend(heat');  rs = rescale(heat);
        [XL, YL, XS, YS, BETA, PCTVAR, MSE, pls] = plsregress(X, heat, 2);
        [A, B, r, ~, ~, cca] = canoncorr(X(:,1:2), X(:,3:4));
        [pc, ~, pcvar, pmu, v, fit] = ppca(X, 2, 'Options', statset('MaxIter', 500));
        [lambda, psi, T, stats] = factoran([X heat], 1);
        Mdl = rica(X, 1, 'Standardize', true);  features = transform(Mdl, X);
        [ndim, prob] = barttest(X, 0.05);  d2 = mahal(X, X);  rot = rotatefactors(coeff);
        old = princomp(X);  [~, cl] = pcacov(cov(X));  res = pcares(X, 2);
        [~, ~, l2, ~, m2] = pca2(X);  f = PCA_Filter_Noise(X, 80, 1);  dn = denoise(X, 80);
        red = PCA_Reduce_Dimension(X, 80, 1);
        w = pca(X, 'Weights', (1:13)', 'VariableWeights', 'variance', 'Centered', true);
        """,
    )
    assert set(workspace.calls) == set(FUNCTIONS) - set(TOOLBOX_FUNCTIONS)
    expected = {
        (4, 1): "latent explained e sv rho cl l2",
        (1, 4): "mu m s sd s1 C q pmu m2",
        (13, 1): "t2 mr vr q2 rs d2 features",
        (1, 2): "qrow r YL",
        (2, 1): "qcol qdim pcvar",
        (2, 2): "xy PCTVAR",
        (1, 1): "sall v ndim",
        (2, 4): "qs",
        (1, 13): "dt",
        (5, 1): "BETA lambda psi",
        (1, 4, 2): "m3",
    }
    expected = {name: size for size, names in expected.items() for name in names.split()}
    assert {name: get_sizes(workspace)[name] for name in expected} == expected
    assert_allclose(workspace["coeff"], matpca.pca(hald).coeff[:, :2], rtol=1e-12)
    assert_allclose(workspace["V"], matpca.eig(matpca.cov(hald)).V, rtol=1e-11)
    assert_allclose(workspace["back"], hald.T)
    model = workspace["Mdl"]
    assert_allclose(workspace["features"], matpca.zscore(hald) @ model.TransformWeights)
    assert workspace["fit"].Recon.shape == (13, 4)
    assert workspace["stats"].dfe == 5


def test_errors_and_warnings_have_their_identifiers(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        X = [1 2; 3 5; NaN 9; 4 4];
        try, pca(X, 'Rows', 'all'); catch exception, id = exception.identifier; end
        try, [a, b] = mahal(X, X); catch exception, many = exception.identifier; end
        try, pca(); catch exception, few = exception.identifier; end
        [~, ~, ~, t2] = pca([1 1; 2 2; 4 4]);
        [~, warned] = lastwarn;
        nothing = std([]);
        """,
    )
    with pytest.raises(MatpcaError) as raised:
        matpca.pca([[1, 2], [np.nan, 9], [3, 3]], Rows="all")
    assert workspace["id"] == raised.value.identifier
    assert (workspace["many"], workspace["few"]) == ("MATLAB:TooManyOutputs", "MATLAB:minrhs")
    assert any(workspace["warned"] in note for note in workspace.notes)
    assert workspace["warned"].startswith("stats:")
    assert np.isnan(workspace["nothing"])


def test_user_functions_take_precedence_and_library_calls_are_not_dispatched(tmp_path):
    write_file(tmp_path / "pca.m", "function c = pca(X)\nc = 42;\n")
    workspace = run_without_errors(
        tmp_path,
        """
        try, pkg load statistics; end
        c = pca(magic(4));
        r = rank(magic(4)) + cond(eye(2));
        k = kurtosis([1 2 3 9]);
        z = zscore(3);
        p = princomp(magic(3));
        function z = zscore(x), z = 7; end
        """,
    )
    assert (workspace["c"], workspace["z"], workspace["r"]) == (42, 7, 4)
    assert list(workspace.calls) == ["princomp"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("gbk", "主成分分析，计算相关系数矩阵"), ("cp1252", "données centrées réduites à 20 °C")],
)
def test_legacy_encodings_and_crlf_preserve_text_and_line_numbers(tmp_path, encoding, text):
    source = f"""
        %% {text}
        clc; clear all; close all
        format long
        %{{
        x = {text}
        %}}
        label = '{text}';  % {text}
        A = [1 2 ... {text}
             3
             % between the rows
             4 5 6];  %{{
        total = sum(A, 'all')
        missing(3)
        """
    workspace = legacy.run(write_file(tmp_path / f"{text} 1.m", source, encoding, "\r\n"))
    assert (workspace["label"], workspace["total"]) == (text, 21)
    assert [failure.line for failure in workspace.errors] == [13]
    assert "total = 21" in workspace.output


def test_strings_and_name_value_syntax_have_matlab_semantics(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        r"""
        stem = "run";  ending = ".csv";
        name = stem + 3 + ending;
        directory = "C:\new\table";
        quoted = "it's ""so"" ";
        names = ["PC1", "second"];  count = numel(names);  last = char(names(end));
        line = sprintf("%s-%d", names(2), 5);
        same = stem == "runs";
        numbered = cellstr("PC" + (1:2));
        groups = categorical({'b'; 'a'; 'b'});
        is_b = groups == 'b';  codes = double(groups);  levels = categories(groups);
        [~, ~, position] = unique(string([10 2 10]));
        [c, s] = pca(magic(4), NumComponents=1, ...
                     Centered=false);
        rounded = [round(pi, 2), round(1234, -2), round(0.012345, 2, 'significant')];
        top = max(magic(3), [], 'all');  total = sum([1 NaN; 2 3], 'omitnan');
        unit = normc([3; 4]);  m = nanmean([1 NaN 3]);  has = contains({'ab', 'c'}, 'b');
        smooth = sgolayfilt((1:9)' .^ 3, 2, 5);
        seconds = timeit(@() 1);
        """,
    )
    texts = ("name", "directory", "quoted", "last", "line")
    assert [workspace[name] for name in texts] == [
        *("run3.csv", r"C:\new\table", 'it\'s "so" ', "second", "second-5")
    ]
    assert (workspace["count"], workspace["same"], workspace["top"]) == (2, False, 9)
    assert (workspace["numbered"], workspace["levels"]) == (["PC1", "PC2"], ["a", "b"])
    assert_array_equal(workspace["is_b"], [True, False, True])
    assert_array_equal(workspace["codes"], [2, 1, 2])
    assert_array_equal(workspace["position"], [1, 2, 1])
    assert_allclose(workspace["c"], 0.5)
    assert_array_equal(workspace["rounded"], [3.14, 1200, 0.012])
    assert_array_equal(
        [*workspace["total"], *workspace["unit"], workspace["m"]], [3, 3, 0.6, 0.8, 2]
    )
    assert_array_equal(workspace["has"], [True, False])
    assert_allclose(workspace["smooth"], savgol_filter(np.arange(1.0, 10) ** 3, 5, 2))


def test_plots_are_no_ops_whose_handles_accept_any_property(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        load hald
        [coeff, score, ~, ~, explained] = pca(ingredients);
        f = figure('Name', 'PCA', 'Color', 'w');  f.Position(3:4) = [800 600];
        screen = get(0, 'ScreenSize');  set(gcf, 'Position', screen / 2);
        set(0, 'DefaultAxesFontSize', 12);
        subplot(2, 2, 1), hold on, grid minor, box off, axis equal tight
        p = zeros(1, 2);  colours = lines(2);  handles = [];
        for k = 1:2
            p(k) = plot(score(:, k), 'o-', 'Color', colours(k, :), LineWidth=2);
            p(k).Annotation.LegendInformation.IconDisplayStyle = 'off';
            h = scatter3(score(:,1), score(:,2), score(:,3), 20, heat, 'filled');
            handles(end + 1) = h;
        end
        lgd = legend([p(1) p(2)], ["a" "b"], 'Location', 'best');  lgd.Title.String = 'x';
        ax = gca;  ax.XAxis.FontSize = ax.FontSize + 2;  ax.YLim(2) = 5;  restyle(ax);
        limits = xlim;  line(limits, [0 0]);  text(limits(1), max(ylim), num2str(ax.XLim(2)));
        set(get(gca, 'XLabel'), 'String', sprintf('PC1 (%.1f%%)', explained(1)));
        title("PC " + 1);  xticklabels(categorical({'a'}));  yline(95, '--');
        [bars, axes2] = pareto(explained);  set(axes2(2), 'YColor', 'k');
        b = biplot(coeff(:, 1:2), 'Scores', score(:, 1:2));
        for k = 1:numel(b), b(k).Color = 'r'; end
        tiledlayout(1, 2);  nexttile;  gscatter(score(:,1), score(:,2), heat > 90);
        yyaxis right, bar(categorical({'a', 'b'}), [1 2]), boxplot(ingredients)
        imagesc(coeff), colormap(gray), colormap jet, cb = colorbar;  cb.Label.String = 'x';
        colormap(parula(5));  hist(heat);  [counts, ~] = hist(heat, 2);  histogram(heat);
        s.axes = gca;  s.axes.Box = 'on';  delete(h);  drawnow;  pause;  pause(100);
        saveas(f, 'figure.png');  print -dpng out.png
        save everything
        area = [5 6];  selected = [0 0];  selected(2) = area(1);
        function restyle(ax)
            ax.FontName = 'Arial';
        end
        """,
    )
    assert_array_equal(workspace["counts"], [6, 7])
    assert_array_equal(workspace["selected"], [0, 5])
    assert "ax" not in workspace
    assert any("limits" in note and "unknown" in note for note in workspace.notes)


def test_failed_statement_is_reported_and_cleared_and_execution_continues(tmp_path):
    write_file(tmp_path / "helper.m", "function y = helper(x)\n% Fails.\ny = x(5);\n")
    workspace = run_source(
        tmp_path,
        """
        a = 1;  b = 2;  c = 3;
        a = fit_absent_model(b);
        d = a + 1;
        for k = 1:3
            e = k;
            c(k) = helper(k);
        end
        f = (1 + ;
        g = b * 2;
        """,
    )
    assert [failure.line for failure in workspace.errors] == [2, 6, 8]
    assert "'fit_absent_model' undefined" in workspace.errors[0].message
    assert "helper.m, line 3" in workspace.errors[1].message
    assert dict(workspace) == {"b": 2, "g": 4}
    with pytest.raises(KeyError, match="line 2"):
        workspace["a"]


def test_syntax_error_fails_only_its_line(tmp_path):
    workspace = run_source(tmp_path, "r = 1;\nr = 3；\nk = 2;\n")
    assert ([error.line for error in workspace.errors], dict(workspace)) == ([2], {"k": 2})


def test_octave_only_syntax_runs_untranslated(tmp_path):
    source = "y = 0;\nif y != 0 # never\n  y = 3;\nendif\ny += 2;\n"
    assert dict(run_without_errors(tmp_path, source)) == {"y": 2}


def test_a_main_function_runs_like_a_script(tmp_path):
    write_file(tmp_path / "settings.m", "k = twice(1);\nfunction y = twice(x)\ny = 2 * x;\nend\n")
    write_file(tmp_path / "lib" / "far.m", 'function t = far()\nt = "a" + "b";\n')
    source = """
        function result = main(n)
        if nargin < 1, n = 3; end
        addpath(genpath(fileparts(mfilename('fullpath'))));
        settings
        name = [mfilename far()];
        result = twice(n);
        if result > 0, return; end
        result = -1;

        function y = twice(x)
        y = 20 * x;
        """
    workspace = legacy.run(write_file(tmp_path / "main.m", source))
    assert workspace.ok
    assert dict(workspace) == {"n": 3, "k": 2, "name": ["main", "ab"], "result": 60}


def test_nested_functions_share_their_variables(tmp_path):
    source = """
        function total = main()
        total = 0;
        add(2); add(3);
            function add(x)
                total = total + x;
            end
        end
        """
    assert dict(legacy.run(write_file(tmp_path / "main.m", source))) == {"total": 5}


def test_clear_cd_path_and_exit_do_not_break_the_run(tmp_path):
    source = """
        who = 1; source = 2; save = 3;
        clear all; fclose all; restoredefaultpath; clear classes
        text = evalc('c = pca([1 2; 3 5; 4 4])');
        cd ..;  old = path;  addpath(pwd);  path(old);  path(path, pwd);  clear old
        eval('d = pca([1 2; 3 5; 4 4]);');
        global G
        G = 1;
        bump();
        x = rand;
        try, y = 1; exit; catch, end
        never = 1;
        function bump(), global G; G = G + 1; end
        """
    workspace = legacy.run(write_file(tmp_path / "pca.m", source))
    assert workspace.ok
    assert list(workspace) == ["c", "text", "d", "G", "x", "y"]
    assert workspace["G"] == 2
    assert workspace.calls["pca"].lines == [3, 5]
    assert round(workspace["x"], 4) == 0.8147


def test_input_consumes_the_answers_in_order(tmp_path):
    source = "n = 2;\nk = input('How many? ');\nname = input('Name: ', 's');\nm = input('More? ');"
    workspace = run_source(tmp_path, source, answers=["n + 1", "3 + é"])
    assert (workspace["k"], workspace["name"]) == (3, "3 + é")
    assert [(error.line, "answers=" in error.message) for error in workspace.errors] == [(4, True)]


def test_every_value_class_is_returned_and_saved(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        z = [1+2i, complex(3, Inf)];  matrix = ones(200, 100);  small = single(1.5);  u = uint8(7);
        mask = sparse(eye(2) > 0);  flags = [true false];  none = [];  blank = '';
        rows = ['ab'; 'cd'];  c = {1, 'é'; @sin, {}};  f = @(x) x;  empty = struct();
        s.inner.v = (1:3)';  people(2).age = 5;  map = containers.Map();  cube = zeros(2, 3, 4);
        T = table([1; 2], {'a'; 'b'}, 'VariableNames', {'x', 'y'});  raw = char([200 201]);
        """,
    )
    assert_array_equal(workspace["z"], [1 + 2j, complex(3, np.inf)])
    types = [workspace[name].dtype.name for name in ("matrix", "small", "u", "flags")]
    assert types == ["float64", "float32", "uint8", "bool"]
    assert (workspace["rows"], workspace["blank"], workspace["c"][0]) == (
        ["ab", "cd"],
        "",
        [1, "é"],
    )
    assert workspace["s"].inner.v.shape == (3,)
    assert (workspace["people"][1].age, workspace["T"].y, workspace["empty"]) == (5, ["a", "b"], {})
    assert not {"f", "map"} & set(workspace)
    workspace.save(tmp_path / "all.mat")
    saved = loadmat(tmp_path / "all.mat", spmatrix=False)
    assert set(workspace) <= set(saved)
    assert (saved["s"]["inner"][0, 0]["v"][0, 0].shape, saved["cube"].shape) == ((3, 1), (2, 3, 4))


def test_call_returns_one_dimensional_vectors(tmp_path, hald):
    path = write_file(
        tmp_path / "filter.m",
        """
        function [latent, mu, shape, label] = filter(X, v, options)
        [~, ~, latent, ~, ~, mu] = pca(X);
        shape = size(v / 2);
        label = [options.name class(v)];
        if options.k > 1, error('mine:TooMany', 'k is %d', options.k); end
        """,
    )
    latent, mu, shape, label = legacy.call(
        path, hald, np.arange(3), {"name": "é", "k": 1}, nargout=4
    )
    assert_allclose(latent, matpca.pca(hald).latent)
    assert (mu.shape, shape.tolist(), label) == ((4,), [3, 1], "édouble")
    with pytest.raises(MatpcaError, match=r"mine:TooMany: k is 2 \(in filter.m, line 5\)"):
        legacy.call(path, hald, 1, {"name": "", "k": 2})
    with pytest.raises(MatpcaError, match="has 4 outputs"):
        legacy.call(path, hald, nargout=5)
    with pytest.raises(MatpcaError, match="is a script"):
        legacy.call(write_file(tmp_path / "script.m", "x = 1;"))


def test_reductions_accept_a_dimension_vector(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        A = reshape(1:12, 2, 3, 2);
        total = sum(A, [1 2]);  top = max(A, [], [1 3]);  larger = max([1 5], [3 4]);
        running = cumsum([1 NaN 3], 'omitnan');
        min = [1 2; 3 4];  row = min(2, [1 2]);
        """,
    )
    expected = {"total": [21, 57], "top": [8, 10, 12], "larger": [3, 5], "running": [1, 1, 4]}
    for name, values in {**expected, "row": [3, 4]}.items():
        assert_array_equal(workspace[name].ravel(), values)


def test_a_command_may_follow_a_condition_without_a_comma(tmp_path):
    source = "if ~exist('out', 'dir') mkdir out; end\nfor k = 1:2 disp again; end\n"
    workspace = run_without_errors(tmp_path, source + "made = isfolder('out');")
    assert workspace["made"]
    assert workspace.output.count("again") == 2


def test_hald_has_heat_in_column_5(tmp_path):
    workspace = run_without_errors(tmp_path, "load hald")
    assert workspace["hald"][0].tolist() == [7, 26, 6, 60, 78.5]


def make_third_party_class(name):
    return f"""
        classdef {name}
          methods
            function value = {name}(varargin), end
            function result = iscell(~), result = true; end
          end
        end
        """


def test_data_types_take_precedence_over_those_of_a_package(tmp_path, monkeypatch):
    for name in ("table", "string", "categorical"):
        write_file(tmp_path / "datatypes" / f"{name}.m", make_third_party_class(name))
    monkeypatch.setenv("OCTAVE_PATH", str(tmp_path / "datatypes"))
    source = "T = table([1; 2]);  s = string(3);  c = categorical({'a'});"
    workspace = run_without_errors(tmp_path / "code", source)
    assert (workspace["T"].Var1.tolist(), workspace["s"], workspace["c"]) == ([1, 2], "3", "a")


@pytest.mark.parametrize("name", ["table", "string", "categorical"])
def test_third_party_class_does_not_terminate_octave(tmp_path, name):
    write_file(tmp_path / f"{name}.m", make_third_party_class(name))
    source = f"T = {name}([1; 2]);  T = {name}(3);  s.field = T;  c = {{T}};  x = 1;"
    workspace = run_without_errors(tmp_path, source)
    assert list(workspace) == ["s", "c", "x"]
    assert any(note.startswith("T is omitted") for note in workspace.notes)


def test_char_that_is_not_utf8_does_not_use_the_file_system_codec(tmp_path, monkeypatch):
    def decode_as_on_windows(name):
        name = os.fspath(name)
        return name.decode("utf-8", "surrogatepass") if isinstance(name, bytes) else name

    monkeypatch.setattr(os, "fsdecode", decode_as_on_windows)
    workspace = run_without_errors(tmp_path, "unit = [char(176) 'C'];")
    assert workspace["unit"].encode(errors="surrogateescape") == b"\xb0C"
