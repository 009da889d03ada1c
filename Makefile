PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test quick clients lint docs wheel benchmark install gpu package-copy

demo: install
	$(BIN)/keygen2vec demo

install: $(VENV)/.installed

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

quick: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n 2 --dist loadfile -m "not slow"

# Other libraries with our exports, and a model's own code on the oldest transformers that runs it and on one too old.
clients: $(VENV)/.installed-dev build/transformers/5.0.0 build/transformers/4.57.6
	$(PIP) --editable ".[clients]"
	$(BIN)/python -m pytest -q tests/clients

build/transformers/%: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --target $@ transformers==$*

gpu: $(VENV)/.installed-dev
	$(BIN)/python benchmarks/gpu.py $(CORPUS)

benchmark: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/published.py $(CORPORA)

lint: package-copy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=build/typed $(BIN)/mypy build/typed/keygen2vec build/typed/benchmarks manual

docs: package-copy
	$(BIN)/python manual/pages.py
	$(BIN)/zensical build --clean --strict

wheel: $(VENV)/.installed-dev
	$(BIN)/python -m build --outdir dist
	PYTHON=$(PYTHON) .ci/try-wheel

# mypy and mkdocstrings cannot follow setup.py's package_dir, so they read a copy laid out as the package installs.
package-copy: $(VENV)/.installed-dev
	rm -rf build/typed && mkdir -p build/typed
	cp -R modeling build/typed/keygen2vec
	cp -R scripts configs hub_cards build/typed/keygen2vec/
	cp -R benchmarks build/typed/

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.py constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(VENV)/.installed-dev: setup.py constraints.txt | $(BIN)/python
	$(PIP) --editable ".[dev]"
	touch $@ $(VENV)/.installed
