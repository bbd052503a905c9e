BIN := .venv/bin
# The version in .python-version, or else the default Python. That one is looked up outside this folder, because pyenv
# runs nothing here while the named version is missing.
WHERE := -c "import sys; print(sys.executable)"
PYTHON ?= $(shell python$$(cat .python-version) $(WHERE) 2>/dev/null || (cd / && python3 $(WHERE)))

.PHONY: run test test-slow lint

run: .venv/installed
	$(BIN)/recsys app

test: .venv/installed-dev
	$(BIN)/pytest

test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/created: .python-version
	@"$(PYTHON)" -c "import sys; sys.version_info < (3, 14) and sys.exit('Next Offer needs Python 3.14 or later. \
	Install it, or name it: make PYTHON=/path/to/python')"
	"$(PYTHON)" -m venv --clear .venv
	@touch $@

# The dashboard starts even where gensim cannot be built. The tests need it.
.venv/installed: pyproject.toml requirements.txt .venv/created
	@echo "Installing Next Offer and its libraries. The first time, this takes a few minutes."
	$(BIN)/python -m pip install -e .
	$(BIN)/recsys add-gensim || echo "Going on without gensim."
	@touch $@

.venv/installed-dev: pyproject.toml requirements.txt .venv/created
	@echo "Installing Next Offer, its libraries and the test tools. The first time, this takes a few minutes."
	$(BIN)/python -m pip install -e ".[dev]"
	$(BIN)/recsys add-gensim
	@touch $@ .venv/installed
