PYTHON ?= python3
VENV ?= .venv
INSTALL = $(VENV)/bin/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint

demo: $(VENV)/has-dmlc
	$(VENV)/bin/dmlc run jobs/quickstart.toml

test: $(VENV)/has-tools
	$(VENV)/bin/pytest --numprocesses auto --dist worksteal $(TESTS)

lint: $(VENV)/has-tools
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-dmlc: pyproject.toml constraints.txt | $(VENV)/bin/pip
	$(INSTALL) .
	touch $@

$(VENV)/has-tools: pyproject.toml constraints.txt | $(VENV)/bin/pip
	$(INSTALL) ".[test]"
	touch $@ $(VENV)/has-dmlc
