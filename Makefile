PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test bench

install: .venv/installed

# torch goes first and alone, so that pip takes the pinned build and no other.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt torch
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

demo: install
	$(BIN)/gamelens evolve
	$(BIN)/gamelens surrogate

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2
