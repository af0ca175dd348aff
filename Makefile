# Every target sets up what it needs in .venv, from a clean clone with Python 3.11 or later.

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
FOUND = $(or $(PYTHON),$(error Python 3.11 or later is needed: install it, or set PYTHON=))
PORT ?= 19092
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: help demo test lint broker bench accuracy faults constraints

help: ## List these targets. ARGS="..." passes options on
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile

demo: .venv/.base ## Watch skewd catch two faults in real flight data
	@$(BIN)/skewd demo $(ARGS)

# More workers than a small machine has cores: the slowest tests mostly wait on Kafka.
test: .venv/.dev ## Run the tests. Those that lack Java, Prometheus or Chromium are skipped
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest -q -ra -n 4 --dist loadgroup $(ARGS)

lint: .venv/.dev ## Check style, types and import directions
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

broker: ## Run Apache Kafka on 127.0.0.1:19092, or on PORT=. Needs Java 17 and Maven
	@exec $(FOUND) -m tests.support.broker $(PORT)

bench: .venv/.dev ## Measure speed and memory against the floor and the peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

accuracy: .venv/.dev ## Measure false alarms and caught faults against the peers. STREAMS=FOLDER brings your own
	$(BIN)/python -m benchmarks.accuracy $(if $(STREAMS),--streams "$(STREAMS)") $(ARGS)

faults: .venv/.dev ## Run the long form of the fault suite
	$(BIN)/python -m tests.faults.long $(ARGS)

constraints: ## Pin every dependency at its newest version
	$(FOUND) -m venv --clear .cache/newest
	.cache/newest/bin/python -m pip install --quiet --no-compile -e '.[dev]'
	.cache/newest/bin/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(FOUND) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing skewd into .venv" >&2
	@$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing skewd and its development tools into .venv" >&2
	@$(INSTALL) '.[dev]'
	@touch $@ .venv/.base
