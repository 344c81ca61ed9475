"""How often the cross-check is wrong: python -m benchmarks.crosscheck_trial [COUNT [FIRST_SEED]].

Each trial generates an analysis with plain NumPy, and stores it at a random precision, under random
names, among unrelated variables. It must be recognised, or that is a false alarm. Then one cell,
one column or one variable is corrupted. That must not be accepted, or it is a false pass.
"""

import sys
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from matpca import MatpcaError
from matpca._crosscheck.names import get_named_role
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.workspace import check_workspace


def make_digit_rounder(count):
    return np.vectorize(lambda value: float(f"{value:.{count}g}"))


def make_decimal_rounder(count):
    """Round to `count` decimals, and to more for an array of small values."""
    return lambda v: v.round(count + max(0, -int(np.log10(np.nanmax(np.abs(v)) + 1e-9))))


# How values are stored, and the fraction of an array's largest value that this may change.
STORAGE = {
    "double": (lambda v: v, 1e-7),
    "single": (lambda v: v.astype(np.float32), 1e-4),
    "5 digits": (make_digit_rounder(5), 5e-5),
    "8 digits": (make_digit_rounder(8), 1e-7),
    "4 decimals": (make_decimal_rounder(4), 5e-4),
    "6 decimals": (make_decimal_rounder(6), 5e-6),
}
STEPS = ("none", "transposed", "first rows", "mask", "index", "label", "stacked", "columns", "log")
SCALINGS = ("none", "none", "z-scores", "z-scores by n", "min-max", "any")
CONVENTIONS = ("signs", "order", "transposed-output", "divisor-n", "fraction")
UNNAMED = ("a", "b1", "W", "T", "tmp", "out", "q", "res2", "M", "u_3", "G", "h")


@dataclass
class Case:
    description: list = field(default_factory=list)
    variables: dict = field(default_factory=dict)
    outputs: list = field(default_factory=list)
    is_plain: bool = True  # Whether it is pca's own outputs, which must be a match.
    resolution: float = 0.0


def choose(rng, options):
    return options[rng.integers(len(options))]


def generate_data(rng, n, p):
    mixed = rng.standard_normal((n, p)) * np.geomspace(1, choose(rng, (0.3, 0.1, 0.02)), p)
    mixed = mixed @ np.linalg.qr(rng.standard_normal((p, p)))[0]
    units = 10 ** rng.uniform(0, choose(rng, (0.3, 1)), p) * choose(rng, (0.1, 1, 30))
    return (mixed + rng.uniform(-3, 3, p) * choose(rng, (0.3, 3))) * units


def store_input(rng, case, data):
    """Store an input for this data, and return the rows that are analysed."""
    step, (n, p) = choose(rng, (*STEPS, "none", "none", "missing")), data.shape
    stored, rows = data, slice(None)
    if step == "transposed":
        stored = data.T
    elif step == "first rows":
        rows = slice(n * 2 // 3)
        case.variables["count"] = np.array([[n * 2 // 3]])
    elif step == "mask":
        rows = case.variables["keep"] = rng.permutation(n) < n * 2 // 3
    elif step == "index":
        rows = rng.permutation(n)[: n * 2 // 3]
        case.variables["picked"] = rows + 1.0
    elif step == "label":
        case.variables["group"] = rng.permutation(n) % 2 * 3 + 4.0
        rows = case.variables["group"] == 7
    elif step == "stacked":
        stored, case.variables["more"] = data[: n // 2], data[n // 2 :]
    elif step == "columns":
        stored = np.column_stack([data, rng.integers(3, size=n)])
    elif step == "log":
        data = data / np.abs(data).max() * 4
        stored = np.exp(data)
    elif step == "missing" and n > 3 * p:
        data[rng.integers(n), rng.integers(p)] = np.nan
    case.variables[choose(rng, ("X", "raw", "measured"))] = stored
    case.description.append(step)
    return data[rows], step


def scale_columns(rng, case, A, step):
    scaling = choose(rng, SCALINGS)
    if scaling == "any" and (step not in ("none", "transposed") or len(A) < 3 * A.shape[1]):
        scaling = "none"
    if scaling == "min-max" and step in ("stacked", "missing"):
        scaling = "z-scores"
    case.description.append(scaling)
    if scaling.startswith("z-scores"):
        return (A - np.nanmean(A, axis=0)) / np.nanstd(A, axis=0, ddof=scaling == "z-scores")
    if scaling == "min-max":
        return (A - A.min(axis=0)) / np.ptp(A, axis=0)
    return A / 2 ** rng.permutation(np.linspace(-2, 2, A.shape[1])) if scaling == "any" else A


def decompose(rng, case, A):
    """Return coeff, latent and the mean, by one of the usual routes."""
    mu, method = np.nanmean(A, axis=0), choose(rng, ("pca", "pca", "svd", "eig", "eigenfaces"))
    centred = (A - mu)[~np.isnan(A).any(axis=1)]
    dof, rank = len(centred) - 1, min(len(centred) - 1, A.shape[1])
    if method == "eig":
        latent, coeff = (part[..., ::-1] for part in np.linalg.eigh(centred.T @ centred / dof))
    elif method == "eigenfaces":
        squares, small = (part[..., ::-1] for part in np.linalg.eigh(centred @ centred.T))
        latent, coeff = squares / dof, centred.T @ small[:, :rank] / np.sqrt(squares[:rank])
    else:
        _, singular, rows = np.linalg.svd(centred, full_matrices=False)
        latent, coeff = singular**2 / dof, rows.T
    coeff = coeff[:, :rank]
    if method == "pca":
        coeff = coeff * np.sign(coeff[np.abs(coeff).argmax(axis=0), range(rank)])
    case.is_plain &= method == "pca"
    case.description.append(method)
    return coeff, latent[:rank], mu, dof


def compute_outputs(rng, case, A):
    """Return some outputs by name, under some conventions."""
    coeff, latent, mu, dof = decompose(rng, case, A)
    rank, used = len(latent), [name for name in CONVENTIONS if rng.random() < 0.12]
    k, kept = choose(rng, (rank, rank, int(rng.integers(2, rank + 1)))), int(rng.integers(1, rank))
    coeff = coeff * rng.choice([-1, 1], rank) if "signs" in used else coeff
    score, shares = (A - mu) @ coeff, latent / latent.sum() * (1 if "fraction" in used else 100)
    tsquared = (score**2 / latent).sum(axis=1)
    latent = latent * dof / (dof + 1) if "divisor-n" in used else latent
    order = np.arange(rank)[:: -1 if "order" in used else 1]
    first = order[order < k]
    main = {"coeff": coeff[:, first], "score": score[:, first]}
    if "transposed-output" in used:
        main["coeff"] = main["coeff"].T
    extras = {"latent": latent[order], "explained": shares[order], "tsquared": tsquared, "mu": mu}
    if np.abs(mu).max() < 1e-6:
        del extras["mu"]
    if rank == dof:  # It is a constant then.
        del extras["tsquared"]

    derived = {
        "loadings": (coeff * np.sqrt(latent))[:, first],
        "whitened": (score / np.sqrt(latent))[:, first],
        "cumulative": np.cumsum(shares),
        "reconstructed": score[:, :kept] @ coeff[:, :kept].T + mu,
        "residuals": A - mu - score[:, :kept] @ coeff[:, :kept].T,
        "eigenvalues": np.diag(latent[order]),
    }
    if case.description[:2] == ["none", "none"]:
        new = case.variables["new_rows"] = A[:9] + rng.standard_normal(A[:9].shape) * A.std(axis=0)
        derived["projected"] = ((new - mu) @ coeff)[:, first]
    names = choose(rng, (["coeff"], ["score"], ["coeff", "score"], ["coeff", "score"]))
    if "any" in case.description or "first rows" in case.description:
        names = ["coeff", "score"]
    outputs = {name: main[name] for name in names}
    outputs |= {name: value for name, value in extras.items() if rng.random() < 0.4}
    further = {name: value for name, value in derived.items() if rng.random() < 0.15}
    case.is_plain &= not used and not further.keys() & {"loadings", "whitened"}
    case.description += used
    return outputs | further


def make_case(seed):
    rng, case = np.random.default_rng(seed), Case()
    n, p = choose(rng, ((40, 4), (60, 6), (150, 5), (200, 12), (24, 7), (14, 30), (500, 8)))
    A, step = store_input(rng, case, generate_data(rng, n, p))
    outputs = compute_outputs(rng, case, scale_columns(rng, case, A, step))
    storage, named = choose(rng, (*STORAGE, "double")), rng.random() < 0.5
    store, case.resolution = STORAGE[storage]
    for (name, value), other in zip(outputs.items(), rng.permutation(UNNAMED), strict=False):
        case.outputs.append(name if named else str(other))
        case.variables[case.outputs[-1]] = store(value)
        case.description.append(f"{case.outputs[-1]}={name}")
    unrelated = {
        "year": np.array([[2009.0]]),
        "image": rng.random((9, 11)),
        "time": np.linspace(0, 1, n),
        "response": rng.standard_normal(n),
        "flags": rng.random((2, 2)) < 0.5,
        "other": generate_data(rng, n, p),
        "weights": rng.random(p),
        "accuracy": np.sort(rng.uniform(0.6, 1, p)),
    }
    case.variables |= {name: value for name, value in unrelated.items() if rng.random() < 0.5}
    case.description.append(storage)
    return case


def corrupt_output(case, seed):
    """Return the variables with one output wrong by far more than its storage explains, and how."""
    rng = np.random.default_rng([seed, 1])
    name, kind = choose(rng, case.outputs), choose(rng, ("cell", "column", "variable"))
    if kind == "variable" and "any" in case.description:
        kind = "cell"  # A multiple of the scores is right too, for other scales.
    values = case.variables[name].copy()
    size = np.nanmax(np.abs(values)) * case.resolution * choose(rng, (10, 30))
    columns = values.reshape(len(values), -1)
    row = choose(rng, np.flatnonzero(np.isfinite(columns).all(axis=1)))
    column = rng.integers(columns.shape[1])
    if kind == "cell":
        columns[row, column] += size * choose(rng, (1, -1, 100))
    elif kind == "column":
        columns[:, column] += size * rng.choice([-1, 1], len(columns))
    else:  # At none of these sizes is this the factor (n - 1) / n, which is no error.
        values *= 1 + 23 * max(case.resolution, 1e-4) * choose(rng, (1, -1))
    return case.variables | {name: values}, f"{kind} of {name}"


def check(arrays):
    """Return the report and the names that were given a role; None if there is nothing to check."""
    variables = [
        Variable(name, values.reshape(len(values), -1), get_named_role(name))
        for name, values in arrays.items()
    ]
    try:
        report, roles, _ = check_workspace(variables, {})
    except MatpcaError as error:
        if "NothingToCheck" not in error.identifier:
            raise
        return None, set()
    return report, {variable.name for variable in roles}


def run_trial(seed):
    """Return what went wrong with this seed, by 'false alarm' and 'false pass'."""
    case, faults = make_case(seed), {}
    report, used = check(case.variables)
    verdict, about = report.verdict if report is not None else "nothing", " ".join(case.description)
    if (
        verdict not in ("match", "match" if case.is_plain else "explained")
        or set(case.outputs) - used
    ):
        faults["false alarm"] = f"{verdict}, unused {set(case.outputs) - used}: {about}"
    corrupted, how = corrupt_output(case, seed)
    report, used = check(corrupted)
    if report is not None and report.verdict in ("match", "consistent", "explained"):
        faults["false pass"] = f"{report.verdict} with a wrong {how}: {about}"
    return faults


def main(count=5000, first=0):
    """Run the trials. 'explained' counts as a pass too, which is stricter than its exit status."""
    totals = Counter()
    for seed in range(first, first + count):
        for kind, text in run_trial(seed).items():
            totals[kind] += 1
            print(f"{seed} {kind}: {text}", flush=True)
    alarms, passes = totals["false alarm"], totals["false pass"]
    print(f"{count} trials from seed {first}: {passes} false passes, {alarms} false alarms")
    return passes == 0 and alarms < 0.005 * count


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
