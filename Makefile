PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
export VIRTUAL_ENV := $(CURDIR)/$(VENV)
export PYO3_PYTHON := $(BIN)/python
# maturin runs pip too, which now prints only warnings and errors.
export PIP_QUIET := 1

PYTEST := $(BIN)/pytest --quiet --numprocesses 2 --dist worksteal
# The Python tests that hold SIMD kernels to independent values. The portable fallback runs them too,
# but for those of a million rows, which take it a minute.
KERNEL_TESTS := tests/measures/test_oracles.py tests/measures/test_hard_cases.py \
	tests/search/test_against_scipy.py tests/models/test_values.py tests/clusters/test_algorithms.py

.PHONY: build demo test lint lint-python lint-rust bench

demo: build
	$(BIN)/corrmine demo

build: $(VENV)/created
	$(BIN)/maturin develop --release --quiet

test: build $(VENV)/test-tools
	cargo test -p corrmine-core --lib
	$(PYTEST)
	CORRMINE_SIMD=avx2 cargo test -p corrmine-core --lib
	CORRMINE_SIMD=scalar cargo test -p corrmine-core --lib -- --skip search::exact::tests
	CORRMINE_SIMD=scalar $(PYTEST) $(KERNEL_TESTS) -k "not (million or 1000000)"

lint: lint-python lint-rust

lint-python: build $(VENV)/test-tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --num-workers 2
	$(BIN)/python -m mypy.stubtest corrmine._core --mypy-config-file pyproject.toml

lint-rust: $(VENV)/created
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings

# The peers pin versions of their own, so they stay out of the development environment.
bench:
	$(MAKE) VENV=.venv-bench build .venv-bench/test-tools
	.venv-bench/bin/pip install -r benches/requirements.txt
	.venv-bench/bin/python -m benches $(ONLY)

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --upgrade "pip>=25.1" "maturin>=1.17,<2"
	touch $@

$(VENV)/test-tools: pyproject.toml $(VENV)/created
	$(BIN)/pip install --group test --group lint
	touch $@
