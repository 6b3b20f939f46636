PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
# The engines are slow and need servers, so they run only when named: PYTEST_ARGS=tests/engines.
PYTEST_ARGS ?= --ignore tests/engines --numprocesses auto --dist loadfile

.PHONY: demo test lint schemas

demo: $(VENV)/.installed
	$(BIN)/fairdisc demo

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: $(VENV)/.installed-test $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: $(VENV)/.installed-test
	FAIRDISC_WRITE_SCHEMAS=1 $(BIN)/python -m pytest tests/expectations/test_gallery.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# One stamp for each extra, as in `make .venv/.installed-spark`.
$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
