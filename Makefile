PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint install gpu

demo: install
	$(BIN)/keygen2vec demo

install: $(VENV)/.installed

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

gpu: $(VENV)/.installed-dev
	$(BIN)/python benchmarks/gpu.py $(CORPUS)

# mypy cannot follow setup.py's package_dir, so it reads a copy laid out as the package installs.
lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed
	cp -R modeling build/typed/keygen2vec
	cp -R scripts configs hub_cards build/typed/keygen2vec/
	cp -R benchmarks build/typed/
	MYPYPATH=build/typed $(BIN)/mypy build/typed/keygen2vec build/typed/benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.py constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(VENV)/.installed-dev: setup.py constraints.txt | $(BIN)/python
	$(PIP) --editable ".[dev]"
	touch $@ $(VENV)/.installed
