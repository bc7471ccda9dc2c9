PYTHON ?= python3
BIN := .venv/bin
PARALLEL := --numprocesses auto --maxprocesses 8 --dist worksteal
LOWEST := .venv/lowest/bin
# Between them, these use every library that pyproject.toml names.
LOWEST_TESTS := tests/cli/test_commands.py tests/test_daemon.py tests/test_cron.py tests/test_logs.py tests/config \
	tests/storage/test_migrations.py tests/storage/test_destinations.py tests/offsite/test_recovery.py \
	tests/resilience/checks/test_tables.py tests/resilience/checks/test_validate.py tests/review/diff/test_files.py \
	tests/clients/llm/test_client.py tests/clients/llm/test_endpoint.py tests/sql/test_guard.py \
	tests/clients/clickhouse/test_server.py tests/clients/databases/test_zones.py tests/cluster/test_handoff.py \
	tests/jobs/report/test_html.py tests/jobs/report/test_workbook.py \
	tests/notify/test_services.py tests/notify/test_telegram.py tests/web/test_pages.py

.PHONY: demo test test-long test-slow test-lowest test-install test-model chaos lint docs wheel bench constraints

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt \
		--editable '.[all]' --group dev
	touch $@

demo: .venv/ready
	$(BIN)/lastgood demo

test: .venv/ready
	$(BIN)/pytest $(PARALLEL) -m 'not long and not slow and not model'

test-long: .venv/ready
	$(BIN)/pytest $(PARALLEL) -m 'long and not slow and not model'
	$(BIN)/pytest $(PARALLEL) -m slow tests/test_docs.py

test-slow: .venv/ready
	$(BIN)/pytest -m slow --numprocesses 2 --dist worksteal

# The test tools come second, so that they are not taken at their oldest too.
test-lowest: .venv/ready
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python $(LOWEST)/python --resolution lowest-direct --editable '.[all]'
	$(BIN)/uv pip install --quiet --python $(LOWEST)/python --constraint constraints.txt \
		aiosmtpd hypothesis openpyxl playwright pytest pytest-xdist
	$(LOWEST)/pytest $(PARALLEL) $(LOWEST_TESTS)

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

docs: .venv/ready
	$(BIN)/python -m docs.generate

wheel: .venv/ready
	$(BIN)/uv build --quiet --wheel

bench: wheel
	$(BIN)/python -m benchmarks

# Pin the newest versions that pyproject.toml allows.
constraints: .venv/ready
	echo uv | $(BIN)/uv pip compile --quiet --upgrade --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml - --output-file constraints.txt
