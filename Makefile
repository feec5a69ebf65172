PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
# The tests start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lowest lint pin bench faults constraints

demo: .venv/.core
	@$(BIN)/advice-ledger demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

# The pure rules, the files and the main use cases, on SQLite alone.
quick: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal --no-server $(addprefix tests/,analysis gate track_record files ledger/test_grades.py ledger/test_answers.py ledger/gate) $(ARGS)

# The lowest versions that pyproject.toml allows, beside old releases of the drivers that applications bring.
LOWEST_TESTS := tests/test_floors.py tests/ledger/test_demo.py tests/ledger/test_async_ledger.py tests/store/db/test_promises.py
LOWEST_DRIVERS := aiosqlite==0.19.0 asyncpg==0.29.0 django==4.2 psycopg2-binary==2.9.9 greenlet

lowest: .venv/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable '.[all]'
	$(BIN)/uv pip install --quiet --python .venv-lowest $(LOWEST_DRIVERS) hypothesis pytest pytest-xdist
	.venv-lowest/bin/pytest --numprocesses 2 $(LOWEST_TESTS) -k "test_floors or test_demo or every_part or with_a_rollback or bulk" $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After adding to what is public. Each step reads what the one before it wrote.
pin: .venv/.dev
	$(BIN)/python -m tests.support.async_parts
	$(BIN)/python -m tests.compatibility.keywords
	$(BIN)/python -m tests.compatibility.surface

bench: .venv/.dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

faults: .venv/.dev
	ADVICE_LEDGER_TEST_LONG=1 $(BIN)/pytest tests/faults $(ARGS)

constraints:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } > .venv/constraints.txt
	mv .venv/constraints.txt constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[web]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.core
