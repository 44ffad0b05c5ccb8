# Each target sets up what it needs in .venv. Pass flags on with ARGS, as in: make train ARGS="--minutes 1"
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt --editable

.PHONY: train play test test-slow lint gpu-check

train: .venv/.base
	$(BIN)/hearts train $(ARGS)

play: .venv/.base
	$(BIN)/hearts play $(ARGS)

test: .venv/.test
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

test-slow: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 -m "slow or browser" $(ARGS)

gpu-check: .venv/.base
	$(BIN)/python benchmarks/gpu_check.py $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: EXTRAS :=
.venv/.test: EXTRAS := [test]
.venv/.dev: EXTRAS := [test,dev,onnx]
.venv/.base .venv/.test .venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".$(EXTRAS)"
	touch $@
