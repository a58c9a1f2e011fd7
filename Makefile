PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
NOTEBOOKS ?= $(wildcard book/*/*.ipynb)

# Jupyter starts whichever "python" comes first, so put this one there.
export PATH := $(CURDIR)/$(BIN):$(PATH)
# The matrices here are small, and BLAS threads would only fight the test workers.
export OMP_NUM_THREADS ?= 1
export OPENBLAS_NUM_THREADS ?= 1

.PHONY: book pdf figures bench test chapters lint lab refresh lock clean

book: $(READY)
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going

pdf: book
	$(BIN)/python tools/pdf.py

figures: $(READY)
	$(BIN)/python tools/figures.py _build/figures $(NOTEBOOKS)

# The book builds on one core, so what does not need it runs alongside.
test: $(READY)
	$(MAKE) --jobs 2 book chapters
	$(BIN)/pytest --numprocesses auto srlib tests

chapters: lint
	$(BIN)/pytest book

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable ".[bench]"
	$(BIN)/python benchmarks/run.py $(ONLY) $(if $(DATA),--data "$(DATA)")

lab: $(READY)
	$(BIN)/jupyter lab book

refresh: $(READY)
	$(BIN)/ruff format $(NOTEBOOKS)
	$(BIN)/python tools/refresh.py $(NOTEBOOKS)

lock:
	uv pip compile pyproject.toml --extra all --group dev --universal \
		--python-version 3.14 --no-header --no-annotate --output-file requirements.txt

clean:
	rm -rf _build

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
