# Each target sets up what it needs in .venv. Pass flags on with ARGS, as in: make train ARGS="--minutes 1"
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt --editable

.PHONY: train play test test-slow lint docs gpu-check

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

docs: .venv/.docs
	$(BIN)/python tools/write_reference.py
	PATH="$(BIN):$$PATH" NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs $(or $(ARGS),build)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: EXTRAS :=
.venv/.test: EXTRAS := [test]
.venv/.dev: EXTRAS := [test,dev,docs,onnx]
.venv/.docs: EXTRAS := [docs]
.venv/.base .venv/.test .venv/.dev .venv/.docs: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".$(EXTRAS)"
	touch $@
