# Every target does its own set-up. uv supplies the Python version in .python-version.
BIN := .venv/bin
UV := .tools/bin/uv
# Resolved outside the clone, where pyenv would fail if it lacks the version in .python-version.
PYTHON ?= $(shell cd / && python3 -c "import sys; print(sys.executable)")

.PHONY: demo test lint check-install bench record figures octave

# The core has builds for every supported Python, so the demo needs no other interpreter.
demo: $(UV)
	$(UV) pip install --quiet --python .tools --editable .
	.tools/bin/matpca demo

test: .venv/installed octave
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict matpca

# Installs the core on Python 3.15 from a wheel, and from the git URL of the last commit.
check-install: $(UV)
	rm -rf build/install
	$(UV) build --quiet --wheel --python $(PYTHON) --out-dir build/install
	for source in build/install/*.whl "git+file://$(CURDIR)"; do \
	  $(UV) venv --quiet --clear --no-project --python 3.15 build/install/venv && \
	  $(UV) pip install --quiet --python build/install/venv "$$source" && \
	  (cd build/install && venv/bin/python --version && venv/bin/matpca demo) || exit 1; \
	done

bench: .venv/installed octave
	-$(UV) pip install --quiet --python .venv scikit-learn-intelex  # A peer, where it has a build.
	$(BIN)/python -m benchmarks $(ARGS)

record: .venv/installed octave
	$(BIN)/python -m matlab_reference.record

figures: .venv/installed
	MATPCA_FIGURES=docs/figures $(BIN)/python -m pytest tests/test_docs.py

# If the installation fails, the tests that need Octave are skipped; with CI set, they fail.
octave:
	@"$${OCTAVE_EXECUTABLE:-octave-cli}" --eval "pkg load statistics" >/dev/null 2>&1 || { \
	  as_root=$$([ "$$(id -u)" = 0 ] || echo "sudo -n"); \
	  $$as_root apt-get update -qq && \
	  $$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
	    --no-install-recommends octave octave-statistics libopenblas0-pthread; \
	} || echo "Could not install Octave; on Debian: sudo apt-get install octave octave-statistics"

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv

.venv/installed: pyproject.toml .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --python .venv --editable ".[dev]"
	touch $@
