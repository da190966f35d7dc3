PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo serve test faults lint lock

demo: .venv/.product
	$(BIN)/sluicegate demo $(ARGS)

serve: .venv/.product
	$(BIN)/sluicegate serve $(ARGS)

test: .venv/.tools
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

faults: .venv/.tools
	$(BIN)/pytest tests/faults --long -n 2 --dist worksteal -raP --show-capture=stdout $(ARGS)

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: .venv/.product
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml -o requirements.lock

# pip fetches uv into the environment, and uv installs the rest several times faster.
.venv/.product: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Sluicegate needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock --editable .
	touch $@

.venv/.tools: .venv/.product
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock --editable '.[dev]'
	touch $@
