"""Imports, layers and the public surface."""

import ast
import doctest
import graphlib
import inspect
import re
import subprocess
import sys

import pytest
from support import ROOT

import matpca

# What each layer may import, besides itself and _calling.
BELOW_FUNCTIONS = {"_rules", "_kernel"}
ADAPTERS = {"legacy", "_crosscheck", "_verification", "_functions", "_rules"}
MAY_IMPORT = {
    "__main__": {"_cli"},
    "_cli": {"__init__", "files", "plot", "datasets", *ADAPTERS},
    "plot": ADAPTERS,
    "sklearn": ADAPTERS,
    "testing": ADAPTERS,
    "legacy": {"files", "datasets", "_functions", "_verification"},
    "files": {"_functions"},
    "_crosscheck": {"_functions", "_verification", "_rules"},
    "_functions": BELOW_FUNCTIONS,
    "_verification": BELOW_FUNCTIONS,
    "_rules": {"_kernel"},
    "_kernel": set(),
    "datasets": set(),
    "_calling": set(),
}
OPTIONAL = [
    *("pandas", "matplotlib", "dask", "sklearn", "matio", "pyarrow", "chardetng_py", "tqdm"),
    *("openpyxl", "python_calamine", "tree_sitter", "tree_sitter_matlab"),
]


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_import_loads_no_optional_dependency():
    process = run_python(
        "import sys, matpca.files, matpca.legacy, matpca.testing; from matpca import *; "
        "print(*sys.modules)"
    )
    loaded = {name.partition(".")[0] for name in process.stdout.split()}
    assert "numpy" in loaded
    assert not loaded & {
        *OPTIONAL,
        "scipy",
        "oct2py",
        "click",
        "threadpoolctl",
        "narwhals",
        "psutil",
    }


@pytest.mark.parametrize(
    ("code", "extra"),
    [
        ("matpca.pareto([1])", "plot"),
        ("import matpca.sklearn", "sklearn"),
        ("matpca.pca([1, 2]).to_pandas()", "pandas"),
        (f"from matpca._cli import main; main(['pca', {str(ROOT / 'README.md')!r}])", "files"),
    ],
)
def test_a_missing_extra_gives_the_pip_command(code, extra):
    process = run_python(
        f"import sys, matpca; sys.modules.update(dict.fromkeys({OPTIONAL})); {code}"
    )
    assert f'pip install ".[{extra}]"' in process.stderr.splitlines()[-1]


def build_import_graph():
    """Map each module of the package to the package modules that it imports anywhere."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "matpca").rglob("*.py")
    }
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names} & paths.keys()
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                for alias in node.names:
                    inner = f"{node.module}.{alias.name}"
                    graph[module] |= {inner if inner in paths else node.module} & paths.keys()
    return graph


def test_imports_respect_layers():
    def get_layer(module):
        return [*module.split("."), "__init__"][1]

    for module, imported in build_import_graph().items():
        if module != "matpca":
            allowed = {get_layer(module), "_calling", *MAY_IMPORT[get_layer(module)]}
            assert not {other for other in imported if get_layer(other) not in allowed}, module


def test_imports_form_no_cycle():
    graph = build_import_graph()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in matpca.__all__
        if getattr(getattr(matpca, name), "__module__", "") == "matpca"
    ],
)
@pytest.mark.usefixtures("close_figures")
def test_docstring_examples(name):
    """--doctest-modules skips definitions whose ``__module__`` is the public package."""
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(getattr(matpca, name), name):
        runner.run(example)
    assert runner.failures == 0
    assert runner.tries > 0 or inspect.isclass(getattr(matpca, name))


def parse_documented_parameters(docstring):
    section = re.search(r"^Parameters\n-+\n(.*?)(?=\n\n\w+\n-+\n|\Z)", docstring, re.M | re.S)
    headings = re.findall(r"^[*\w].*", section[1], re.M)
    return {name.strip("* ") for line in headings for name in line.split(" :")[0].split(",")}


@pytest.mark.parametrize(
    "name", [n for n in matpca.__all__ if inspect.isfunction(getattr(matpca, n))]
)
def test_every_parameter_is_documented(name):
    function = getattr(matpca, name)
    parameters = set(inspect.signature(function).parameters)
    assert parse_documented_parameters(inspect.getdoc(function)) == parameters
    assert ">>>" in function.__doc__
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", reference))))
    assert {name, *parameters} - {"pairs", "fields"} <= in_code
