PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
CONSTRAINTS := deploy/constraints.txt
export UV_COMPILE_BYTECODE ?= 1

.PHONY: benchmark screenshots demo test soak lint install

demo: $(VENV)/.installed-runtime
	$(BIN)/adrwatch demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

soak: install
	$(BIN)/pytest -s -m soak tests/faults

benchmark: install
	PYTHONPATH=tests $(BIN)/python -m benchmarks.speed $(DATA) $(PARTS)

screenshots: install
	PYTHONPATH=tests $(BIN)/python -m support.screenshots

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(VENV)/.installed-dev

$(VENV)/.installed-runtime: PROJECT := .
$(VENV)/.installed-dev: PROJECT := .[dev]
$(VENV)/.installed-runtime $(VENV)/.installed-dev: pyproject.toml $(CONSTRAINTS) | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --editable '$(PROJECT)' \
		--constraints $(CONSTRAINTS) --build-constraints $(CONSTRAINTS)
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(CONSTRAINTS) uv
