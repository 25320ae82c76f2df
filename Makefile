PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint chromium

demo: .venv/core
	$(BIN)/kennfeld demo

test: .venv/dev chromium
	$(BIN)/pytest -q -n 2

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The browser tests use Debian's Chromium. Installing it takes root, or SUDO=sudo. Without it they are skipped.
chromium:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
	|| { $(SUDO) apt-get update -qq; $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-liberation; } >/dev/null \
	|| echo "Chromium could not be installed. To run the browser tests, put chromium on the PATH."

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[web]"
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[test,lint]"
	touch $@
