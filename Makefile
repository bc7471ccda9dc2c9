PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-install test-model chaos lint wheel bench constraints

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt \
		--editable '.[all]' --group dev
	touch $@

demo: .venv/ready
	$(BIN)/lastgood demo

test: .venv/ready
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

test-slow: .venv/ready
	$(BIN)/pytest -m slow --numprocesses 2 --dist worksteal

test-install: .venv/ready
	$(BIN)/pytest -m slow tests/test_install.py

test-model: .venv/ready
	$(BIN)/pytest -m model

chaos: .venv/ready
	$(BIN)/python -m tests.crashes.chaos --kills 1000

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict lastgood
	$(BIN)/lint-imports
	$(BIN)/python .ci/complexity.py

wheel: .venv/ready
	$(BIN)/uv build --quiet --wheel

bench: wheel
	$(BIN)/python -m benchmarks

# Pin the newest versions that pyproject.toml allows.
constraints: .venv/ready
	echo uv | $(BIN)/uv pip compile --quiet --upgrade --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml - --output-file constraints.txt
