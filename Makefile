# Everything is installed into .venv; only Python 3.14 and Rust 1.100 are needed beforehand.
PYTHON ?= python3
BIN := .venv/bin
ENGINE := $(shell find src -name '*.rs') Cargo.toml Cargo.lock

.PHONY: demo test lint bench bench-quick bench-kernels fuzz

demo: .venv/.built
	$(BIN)/python examples/demo.py

test: .venv/.built .venv/.extra-test
	cargo test --locked
	$(BIN)/python -m pytest

lint: .venv/.built .venv/.extra-test .venv/.extra-lint
	cargo fmt --all --check
	rustfmt --edition 2024 --check fuzz/fuzz_targets/*.rs
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets --all-features -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml rboost._core

bench: .venv/.built .venv/.extra-bench
	$(BIN)/python -m benches $(ARGS)

bench-quick: .venv/.built .venv/.extra-bench
	$(BIN)/python -m benches --quick $(ARGS)

bench-kernels:
	cargo bench --locked --features bench

# Needs `cargo install --locked cargo-fuzz`.
fuzz:
	cargo fuzz run --sanitizer none --debug-assertions model -- -max_total_time=120

# Stops with the advice $(2) if the interpreter $(1) is too old.
require_python = @$(1) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("rboost needs Python 3.14 or later, but $(1) is %d.%d. $(2)" % sys.version_info[:2])'

$(BIN)/python:
	$(call require_python,$(PYTHON),Name another: make PYTHON=python3.14)
	$(PYTHON) -m venv .venv

.venv/.built: $(ENGINE) pyproject.toml | $(BIN)/python
	$(call require_python,$(BIN)/python,Delete .venv and run make again.)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# Reads the extra's list itself, since `pip install .[extra]` would build the engine again.
.venv/.extra-%: pyproject.toml | .venv/.built
	$(BIN)/python .ci/requirements.py $* > .venv/requirements.txt
	$(BIN)/python -m pip install --quiet --requirement .venv/requirements.txt
	touch $@
