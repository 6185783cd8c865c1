PYTHON ?= python3
VENV ?= .venv
SUITE ?= smoke
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# A file's tests stay in one process, where they share their builds and sets. PYTEST_ARGS=-n0 runs one process.
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# An editable install does not rebuild the C by itself.
BUILD_INPUTS := pyproject.toml setup.py $(shell find c_ref -name '*.c' -o -name '*.h' -o -name cffi_build.py)

.PHONY: glue goldens vectors test test-peers test-numpy1 bench gates sweeps lint install clean

vectors: install  ## generate and check a suite in out/
	$(BIN)/ascend-sim gen $(SUITE) -o out/$(SUITE)
	$(BIN)/ascend-sim check out/$(SUITE)

test: install $(VENV)/.extra-test
	$(BIN)/python $(PYTEST) $(PYTEST_ARGS)

# Importing mmasim compiles a library, with a C++ compiler and the ninja that pip puts in the venv.
WITH_PEERS := PATH="$(abspath $(BIN)):$$PATH" TORCH_EXTENSIONS_DIR="$(abspath $(VENV))/torch_extensions" $(BIN)/python

test-peers: install $(VENV)/.extra-test $(VENV)/.extra-peers  ## the tests that need torch: mmasim and ascend_sim.torch
	$(WITH_PEERS) $(PYTEST) tests/peers $(PYTEST_ARGS)

test-numpy1: install  ## the committed bytes under NumPy 1.26, which TTK needs
	bash .ci/numpy1 $(BIN)/python

bench: install $(VENV)/.extra-test $(VENV)/.extra-peers  ## throughput beside the peers, then gen and check of 1 GB, and two traces
	$(WITH_PEERS) -m tests.benchmarks.throughput
	$(WITH_PEERS) -m tests.benchmarks.cube_rows
	$(WITH_PEERS) -m tests.benchmarks.mask_rows
	$(BIN)/python -m tests.benchmarks.end_to_end
	$(BIN)/python -m tests.benchmarks.long_trace
	$(BIN)/python -m tests.benchmarks.decoder_layer

gates: install $(VENV)/.extra-test  ## what the suites catch in synthesized blocks; needs Yosys
	$(BIN)/python -m tests.benchmarks.gates

sweeps: install $(VENV)/.extra-test  ## all 2^32 inputs on every C backend; SWEEPS_ARGS may be --write or --oracles
	$(BIN)/python -m tests.benchmarks.exhaustive $(SWEEPS_ARGS)

goldens: install  ## rewrite the committed vectors, after a change of bits that is meant
	$(BIN)/ascend-sim gen smoke -o vectors/smoke
	$(BIN)/ascend-sim gen bringup -o out/bringup
	cd out/bringup && sha256sum */*.bin | LC_ALL=C sort -k2 > ../../vectors/bringup.sha256

glue: | $(BIN)/python  ## rewrite the DPI-C glue, after a change of c_ref/include/ascend_sim.h
	$(INSTALL) pycparser
	$(BIN)/python c_ref/glue.py

lint: install $(VENV)/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/mypy

install: $(VENV)/.installed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(BUILD_INPUTS) | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

# Installs an extra's packages without building the project again.
$(VENV)/.extra-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(INSTALL) --requirement $@.txt
	@touch $@

clean:
	rm -rf $(VENV) build dist out *.egg-info
	find ascend_sim c_ref -name '*.so' -delete
