BIN := .venv/bin
# uv finds or downloads the Python of .python-version. Where uv is absent, any python3 installs it under build/.
UV := $(or $(shell command -v uv),build/uv/bin/uv)

.PHONY: setup demo test lint docs benchmark

setup: .venv/installed

# Run outside the clone, where a version manager would read .python-version and might lack that Python.
build/uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/build/uv"
	build/uv/bin/python -m pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --python .venv --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/hiclear demo -o demo --force

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: setup
	$(BIN)/mkdocs build --strict

# cooltools gets its own environment, so that it cannot hold back hiclear's dependencies.
build/peer/bin/cooltools: | $(UV)
	$(UV) venv --quiet --clear build/peer
	$(UV) pip install --quiet --python build/peer cooltools

benchmark: setup build/peer/bin/cooltools
	$(UV) pip install --quiet --python .venv --editable ".[benchmark]"
	$(BIN)/python benchmarks/speed.py --cooltools build/peer/bin/cooltools $(TABLES)
