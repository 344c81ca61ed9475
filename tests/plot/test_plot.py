import io
import itertools

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from support import assert_close, raises_error

import matpca
from matpca import biplot, crosscheck, denoise, pareto, pca, plot

pytestmark = pytest.mark.usefixtures("close_figures")

LITERAL_LABELS = [r"$\bad$", "_hidden", "$5 to $6", "a^b"]


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.mark.parametrize("width", [2, 3])
def test_biplot_returns_artists_in_matlabs_order(hald, width):
    r = pca(hald, NumComponents=width)
    labels = {"VarLabels": LITERAL_LABELS, "ObsLabels": list("abcdefghijklm")}
    artists = biplot(-r.coeff, "scores", -r.score, Explained=r.explained, Color="g", **labels)
    tags = ["varline"] * 4 + ["varmarker"] * 4 + ["varlabel"] * 4 + ["obsmarker"] * 13
    assert [a.get_gid() for a in artists] == [*tags, *["obslabel"] * 13, "axisline"]
    scale = np.linalg.norm(r.coeff, axis=1).max() / np.abs(r.score).max()
    data = artists[12].get_data_3d() if width == 3 else artists[12].get_data()
    assert_close(np.array(data)[:, 0], r.score[0] * scale)
    assert "86.6%" in artists[0].axes.get_xlabel()
    artists[0].figure.savefig(io.BytesIO())


def test_large_biplot_uses_one_artist_for_observations(rng, ax):
    artists = biplot(ax, np.eye(2), Scores=rng.standard_normal((1001, 2)), Positive=True)
    assert (len(artists), len(artists[4].get_xdata()), ax.get_xlim()[0]) == (6, 1001, 0)


def test_pareto_draws_bars_up_to_threshold(ax):
    (bars, line), (left, right) = pareto(ax, [1, 3, 3, 1], LITERAL_LABELS, 0.7)
    assert [bar.get_height() for bar in bars] == [3, 3]
    assert [label.get_text() for label in left.get_xticklabels()] == LITERAL_LABELS[1:3]
    assert (line.get_ydata().tolist(), left.get_ylim(), right.get_ylim()) == (
        [3, 6],
        (0, 8),
        (0, 100),
    )
    assert len(pareto(np.ones(30), 1).charts[0]) == 10
    assert len(pareto([0.55, 0.4, 0.04, 0.01]).charts[0]) == 3


def test_scree_draws_explained_and_cumulative_variance(hald, ax):
    r = pca(hald)
    bars, cumulative, level = plot.scree(r, 90, ax=ax)
    assert_close([bar.get_height() for bar in bars], r.explained)
    assert_close(cumulative.get_ydata(), np.cumsum(r.explained))
    assert level.get_ydata()[0] == 90
    assert ax.get_legend().get_texts()[2].get_text() == "90%, reached by 2"


def test_scores_draws_one_line_per_group(hald, ax):
    r = pca(hald)
    lines = plot.scores(r, (LITERAL_LABELS * 4)[:13], (1, 3), ax=ax)
    assert_close(lines[1].get_xydata(), r.score[1::4, [0, 2]])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == LITERAL_LABELS
    assert ax.get_ylabel() == "PC3 (2.1% of the variance)"


def test_reconstruction_draws_data_and_reconstruction(hald, ax):
    cloud = hald[:, [1, 3]]
    data, line = plot.reconstruction(cloud, denoise(cloud), ax=ax)
    assert_close(data.get_xydata(), cloud)
    assert_close(line.get_xydata(), denoise(cloud))
    before, after = plot.reconstruction(hald, denoise(hald), signals=[2])
    assert_close(before.get_ydata(), hald[:, 2])
    assert_close(after.get_ydata(), denoise(hald)[:, 2])


def test_errors_exceed_tolerance_only_for_modified_component(hald, ax):
    coeff = pca(hald).coeff
    coeff[1, 2] += 1e-3
    error, tolerance = plot.errors(crosscheck(hald, coeff=coeff), ax=ax)
    assert (error.get_ydata() > tolerance.get_ydata()).tolist() == [False, False, True, False]


def test_labels_are_literal_and_rcparams_are_unchanged(hald):
    style, r = dict(mpl.rcParams), pca(hald)
    for draw in (
        lambda ax: pareto(r.explained, LITERAL_LABELS, 1, ax=ax),
        lambda ax: plot.scores(r, (LITERAL_LABELS * 4)[:13], ax=ax),
        lambda ax: plot.reconstruction(hald, hald, names=LITERAL_LABELS, ax=ax),
        lambda ax: plot.reconstruction(hald[:, :2], hald[:, :2], names=LITERAL_LABELS[:2], ax=ax),
    ):
        figure = Figure()
        draw(figure.add_subplot())
        figure.savefig(io.BytesIO())  # Mathtext would raise on the first label.
    assert dict(mpl.rcParams) == style


def test_invalid_input_error_names_the_cause(hald, ax):
    r = pca(hald)
    for draw, message in (
        (lambda: biplot(r.coeff), "4 columns"),
        (lambda: biplot(r.coeff[:, :2], Scores=r.score), "Scores has 4"),
        (lambda: biplot(r.coeff[:, :3], ax=ax), "projection='3d'"),
        (lambda: biplot(r.coeff[:, :2], Color="blurple"), "Color is 'blurple'"),
        (lambda: biplot(r.coeff[:, :2], Marker="blob"), "line property"),
        (lambda: pareto([1, -1]), "no negative"),
        (lambda: plot.scores(r, ["a"]), "13 labels"),
        (lambda: plot.scree(r.latent), "whole result"),
    ):
        with raises_error(message):
            draw()


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        ("square", "s"),
        ("Diamond", "D"),
        ("d", "D"),
        ("pentagram", "*"),
        ("h", (6, 1, 0)),
        ("o", "o"),
    ],
)
def test_matlab_marker_names_are_converted(ax, name, marker):
    assert biplot(ax, np.eye(2), "Marker", name)[2].get_marker() == marker


def test_matlab_line_properties_are_converted(ax):
    pairs = ["Color", np.array([[0, 0.5, 1]]), "LineWidth", np.array([[2]]), "LineStyle", "-."]
    pairs += ["MarkerFaceColor", "none", "MarkerEdgeColor", "auto", "LineJoin", "chamfer"]
    line = biplot(np.eye(2), *pairs, "DisplayName", "x", "Visible", "on", "Parent", ax)[0]
    assert (line.get_color(), line.get_lw(), line.get_ls()) == ((0, 0.5, 1), 2, "-.")
    assert (line.axes, line.get_label()) == (ax, "x")
    ax.figure.savefig(io.BytesIO())


def test_a_plot_takes_the_current_axes_only_if_they_are_empty(hald):
    r, figure = pca(hald), plt.figure()
    assert plot.scree(r)[1].figure is figure
    figure = plt.figure()
    left = plt.subplot(1, 3, 1)
    assert biplot(r.coeff[:, :2])[0].axes is left
    plt.subplot(1, 3, 2)
    axes_3d = biplot(r.coeff[:, :3])[0].axes
    assert (axes_3d.name, axes_3d.get_subplotspec().colspan, len(figure.axes)) == (
        "3d",
        range(1, 2),
        2,
    )
    right = plt.subplot(1, 3, 3)
    bars, percent = pareto(r.explained).ax
    assert bars is right is plt.gca()
    plt.sca(percent)
    assert plot.scores(r)[0].figure is not figure


@pytest.mark.parametrize(
    "fit",
    [
        matpca.princomp,
        lambda X: matpca.pcacov(np.cov(X.T)),
        lambda X: matpca.ppca(X, 2, Options={"TolFun": 1e-12, "TolX": 1e-12, "MaxIter": 10**5}),
        lambda X: matpca.pca2(X - X.mean(axis=0)),
        lambda X: matpca.eig(matpca.cov(X)),
        lambda X: matpca.svd(X - X.mean(axis=0)),
        lambda X: pca(X, Algorithm="als", NumComponents=2),
    ],
    ids=["princomp", "pcacov", "ppca", "pca2", "eig", "svd", "als"],
)
def test_scree_shows_percentages_of_total_variance(hald, ax, fit):
    heights = [bar.get_height() for bar in plot.scree(fit(hald), ax=ax)[0]]
    assert_close(heights[:2], pca(hald).explained[:2], 1e-3)


@pytest.mark.parametrize("rotation", ["varimax", "promax"])
def test_scree_of_factors_excludes_specific_variance(rng, ax, rotation):
    data = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 7)) + rng.normal(size=(300, 7))
    fit = matpca.factoran(data, 2, Rotate=rotation)
    assert_close(plot.scree(fit, ax=ax)[1].get_ydata()[-1], 100 * (1 - fit.psi.mean()), 1e-2)
    assert ax.get_legend().get_texts()[2].get_text() == "95%, not reached"


def assert_no_overlap(texts):
    boxes = [text.get_window_extent().padded(-1) for text in texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_overlapping_biplot_labels_are_hidden(rng, ax):
    points, names = rng.normal(size=(500, 2)), [f"sample {i}" for i in range(500)]
    labels = biplot(ax, np.eye(2), Scores=points, ObsLabels=names)[504:1004]

    def get_visible_labels():
        ax.figure.savefig(io.BytesIO())
        return [label for label in labels if label.get_visible()]

    before = get_visible_labels()
    assert_no_overlap(before)
    assert labels[np.hypot(*points.T).argmax()] in before
    assert f"{len(before)} of 500 labels shown" in [text.get_text() for text in ax.texts]
    ax.set(xlim=(-0.1, 0.1), ylim=(-0.1, 0.1))
    assert set(get_visible_labels()) - set(before)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_forty_groups_have_distinct_styles_and_outside_legend(rng, layout):
    ax = Figure(layout=layout).add_subplot()
    lines = plot.scores(
        pca(rng.normal(size=(400, 3))), [f"site {i % 40}" for i in range(400)], ax=ax
    )
    ax.figure.savefig(io.BytesIO())
    legend = ax.get_legend().get_window_extent()
    assert len({(line.get_color(), line.get_marker()) for line in lines}) == 40
    assert all(ax.figure.bbox.contains(*corner) for corner in legend.corners())
    assert legend.x0 >= ax.bbox.x1


@pytest.mark.parametrize("given", [0, 1, 2])
def test_monitor_draws_values_limits_and_alarms(rng, given):
    new = rng.normal(size=(50, 4)) + 6 * (np.arange(50) >= 45)[:, None]
    monitored = pca(rng.normal(size=(200, 4))).monitor(new, 2)
    ax = Figure().subplots(given) if given else None
    artists = plot.monitor(monitored, ax=ax)
    for (line, level, alarms), values, limit in (
        (artists[:3], monitored.tsquared, monitored.tsquared_limit),
        (artists[3:], monitored.spe, monitored.spe_limit),
    ):
        assert_close(line.get_ydata(), values)
        assert_close(alarms.get_xdata(), np.flatnonzero(values > limit) + 1)
        assert level.get_ydata()[0] == limit
    assert artists[0].figure.axes == [artists[0].axes, artists[3].axes]
    with raises_error("result.monitor"):
        plot.monitor(pca(new))
