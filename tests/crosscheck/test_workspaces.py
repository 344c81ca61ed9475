"""Workspaces in the styles that people really save, right and wrong."""

import numpy as np
import pytest
from support import ignore_warnings, make_correlated_data

from benchmarks.crosscheck_trial import check
from matpca import cov, eig, pca, svd, zscore
from matpca._crosscheck.work_limit import WorkLimit

RNG = np.random.default_rng(5)
X, TEST = make_correlated_data(RNG, 80, 6), make_correlated_data(RNG, 20, 6)
R = pca(X)
IMAGES = (make_correlated_data(RNG, 24, 120) * 9 + 128).clip(0, 255).round()
CENTRED = (IMAGES - IMAGES.mean(axis=0)).T
SMALL, SQUARES = eig(CENTRED.T @ CENTRED)
FACES = CENTRED @ SMALL


def make_rotation(size):
    return np.linalg.qr(RNG.standard_normal((size, size)))[0]


def make_eigenfaces():
    """Never scaled to unit length, with images in columns."""
    faces = FACES[:, :0:-1]
    variables = {"T": IMAGES.T.astype("u1"), "m": IMAGES.mean(axis=0), "A": CENTRED}
    variables |= {"L": CENTRED.T @ CENTRED, "V": SMALL, "D": SQUARES}
    return variables | {"Eigenfaces": faces, "ProjectedImages": faces.T @ CENTRED}


def make_unit_eigenfaces():
    faces = (FACES / np.linalg.norm(FACES, axis=0))[:, ::-1]
    probe = IMAGES[3] + RNG.standard_normal(120)
    weights = faces[:, :10].T @ (probe - IMAGES.mean(axis=0))
    return {
        "S": IMAGES.T,
        "u": faces,
        "omega": faces[:, :10].T @ CENTRED,
        "probe": probe,
        "w": weights,
    }


def make_every_eigenface(pixels):
    """With the null one left in, and scaled up from rounding."""
    images = make_correlated_data(np.random.default_rng(2), 16, pixels).T + 9
    centred = images - images.mean(axis=1, keepdims=True)
    faces = centred @ eig(centred.T @ centred)[0][:, ::-1]
    faces /= np.linalg.norm(faces, axis=0)
    return {"S": images, "u": faces, "omega": faces.T @ centred}


def make_pixel_covariance():
    V, D = eig(cov(IMAGES))
    return {"imgs": IMAGES, "C": cov(IMAGES), "V": V, "D": D, "feat": CENTRED.T @ V[:, :-6:-1]}


def make_coursework():
    Z, mu, sigma = zscore(X, nargout=3)
    U, S, _ = svd(Z.T @ Z / 80)
    variables = {
        "X": X,
        "X_norm": Z,
        "mu": mu,
        "sigma": sigma,
        "Sigma": Z.T @ Z / 80,
        "U": U,
        "S": S,
    }
    return variables | {"Z": Z @ U[:, :2], "X_rec": Z @ U[:, :2] @ U[:, :2].T}


def make_full_svd():
    return dict(zip(("A", "U", "S", "V"), (X, *svd(X)), strict=True))


def make_monitoring():
    Z = zscore(X)
    r = pca(Z)
    new = (TEST - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    T = new @ r.coeff[:, :3]
    variables = {"train": X, "test": TEST, "P": r.coeff[:, :3], "lam": r.latent, "t": T}
    spe = ((new - T @ r.coeff[:, :3].T) ** 2).sum(axis=1)
    return variables | {"T2": (T**2 / r.latent[:3]).sum(axis=1), "Q": spe}


def make_pca_with_classifier():
    variables = {"features": X, "label": np.arange(80) % 4, "reduced": R.score[:, :3]}
    return variables | {
        "model.X": R.score[:, :3],
        "model.Mu": RNG.random(3),
        "model.Beta": RNG.random(3),
    }


def make_empty_rows():
    data = X.copy()
    data[[4, 9]] = np.nan
    return {"data": data, **pca(data)._asdict()}


def make_pca_with_eig():
    V, D = eig(cov(X))
    return {"X": X, **R._asdict(), "V": V, "D": D, "check": R.coeff.T @ R.coeff, "C": cov(R.score)}


def remove_variables(variables, *names):
    return {name: value for name, value in variables.items() if name not in names}


with ignore_warnings():
    # The verdict, the variables, and the outputs among them.
    STYLES = {
        "eigenfaces": ("match", make_eigenfaces(), "Eigenfaces ProjectedImages V D"),
        "unit eigenfaces": ("match", make_unit_eigenfaces(), "u omega w"),
        "every eigenface": ("match", make_every_eigenface(700), "u omega"),
        "every eigenface, no input": (
            "consistent",
            remove_variables(make_every_eigenface(700), "S"),
            "u omega",
        ),
        "every eigenface, unscaled": (
            "match",
            {"T": IMAGES.T, "E": FACES, "P": FACES.T @ CENTRED},
            "E P",
        ),
        "pixel covariance": ("match", make_pixel_covariance(), "V D feat"),
        "coursework": ("match", make_coursework(), "U S Z X_rec mu"),
        "full svd": ("match", make_full_svd(), "U S V"),
        "monitoring": ("match", make_monitoring(), "P lam t T2 Q"),
        "beside a classifier": ("match", make_pca_with_classifier(), "reduced model.X"),
        "empty rows": ("match", make_empty_rows(), "coeff score tsquared mu"),
        "beside eig": ("match", make_pca_with_eig(), "coeff V D"),
        "two scores": ("match", {"data": X, "pcs": R.score[:, :2]}, "pcs"),
        "one score": ("match", {"data": X, "pc1": R.score[:, 0]}, "pc1"),
        "single": ("match", {"a": X.astype("f4"), "b": pca(X.astype("f4")).score}, "b"),
        "faces, no input": (
            "consistent",
            remove_variables(make_eigenfaces(), "T", "A", "L", "V", "ProjectedImages"),
            "Eigenfaces D",
        ),
        "basis, no input": (
            "consistent",
            remove_variables(make_pixel_covariance(), "imgs", "C"),
            "V D feat",
        ),
        "scores, no input": (
            "consistent",
            {"a": R.coeff, "b": R.score.T, "c": R.explained},
            "a b c",
        ),
    }


@pytest.mark.parametrize("style", STYLES)
def test_each_style_is_recognised(style):
    verdict, variables, outputs = STYLES[style]
    report, used = check(variables)
    assert report is not None
    assert (report.verdict, set(outputs.split()) - used) == (verdict, set()), report


@pytest.mark.parametrize(
    ("style", "name"), [(style, name) for style in STYLES for name in STYLES[style][2].split()]
)
def test_no_style_passes_with_a_wrong_cell(style, name):
    variables = STYLES[style][1]
    wrong = variables[name].copy()
    wrong.flat[np.nanargmax(np.abs(wrong))] *= 1.02
    report, _ = check(variables | {name: wrong})
    assert not report


def test_eigenfaces_beside_centred_images_are_axes():
    assert "coeff" in check({"A": CENTRED, "E": FACES[:, 1:]})[0].outputs


def make_calibration():
    variables = {"KK": np.array([[657.3, 0, 302.7], [0, 657.7, 242.3], [0, 0, 1]])}
    for i in range(40):
        grid = np.mgrid[:7, :8, :1].reshape(3, -1) * 30.0
        variables |= {
            f"Rc_{i}": make_rotation(3),
            f"X_{i}": grid,
            f"x_{i}": RNG.random((2, 56)) * 600,
        }
        variables |= {f"ex_{i}": zscore(RNG.standard_normal((56, 2))).T, f"Tc_{i}": RNG.random(3)}
        variables |= {f"H_{i}": RNG.random((3, 3)), f"omc_{i}": make_rotation(3)[0]}
    return variables


def make_classifier():
    variables = {"X": X, "Y": np.arange(80) % 2, "model.Mu": X.mean(axis=0), "model.Sigma": cov(X)}
    for i in range(60):
        prior = np.sort(RNG.dirichlet(np.ones(6)))
        variables |= {
            f"t{i}.Prior": prior,
            f"t{i}.Cost": 1 - np.eye(6),
            f"t{i}.W": RNG.random((6, 4)),
        }
        variables |= {f"t{i}.Coeffs.Linear": RNG.standard_normal(6)}
    return variables | {"Z": zscore(X), "scores": RNG.random((80, 2))}


@pytest.mark.parametrize("make", [make_calibration, make_classifier])
def test_a_workspace_with_no_pca_has_nothing_to_check(make):
    assert check(make())[0] is None


def test_a_search_cut_short_is_no_pass(monkeypatch):
    monkeypatch.setattr(WorkLimit, "SCREEN_COST", 10**7)
    extras = {f"v{i}": RNG.random((80, 6)) for i in range(3)}
    report, _ = check(
        {"X": X, "coeff": R.coeff, "copy": R.score + 0.0, "late": R.reconstruct(2), **extras}
    )
    assert (report.verdict, "cut short" in report.notes[0]) == ("unverified", True)


@pytest.mark.parametrize(
    ("name", "wrong"), [("score_test", (TEST - R.mu) @ R.coeff.T), ("q", R.project(TEST) + 0.5)]
)
def test_wrongly_projected_rows_are_a_mismatch(name, wrong):
    variables = {"X": X, "Xtest": TEST, "coeff": R.coeff}
    assert check(variables | {name: R.project(TEST)})[0].verdict == "match"
    assert check(variables | {name: wrong})[0].verdict == "mismatch"


@pytest.mark.parametrize("seed", range(4))
def test_many_short_vectors_do_not_resemble_outputs_by_chance(seed):
    rng = np.random.default_rng(seed)
    data = make_correlated_data(rng, 100, 10)
    variables = {"X": data, **dict(zip("ab", pca(zscore(data)), strict=False))}
    variables |= {f"v{i}": np.sort(rng.standard_normal(10)) ** 2 for i in range(60)}
    variables |= {f"m{i}": rng.standard_normal((10, 10)) for i in range(20)}
    assert check(variables)[0].verdict == "match"
