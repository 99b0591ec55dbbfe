PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 6 --dist loadfile

.PHONY: demo repair-demo market check test lint docs wheel-test install-test bench

demo: $(VENV)/.installed
	$(BIN)/elog run examples/shop/shop.elog examples/shop/page.html

repair-demo: $(VENV)/.installed
	PATH="$(abspath $(BIN)):$$PATH" sh examples/repair/story.sh

market: $(VENV)/.installed-jobs
	rm -rf build/market
	$(BIN)/python examples/market/story.py build/market

# Tests start hundreds of commands, which would each compile the source where Python may not cache it.
test: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q elog
	$(PYTEST)

# For use between commits.
check: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q elog
	$(PYTEST) -m "not services and not slow"

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the references that come from the code.
docs: $(VENV)/.installed
	$(BIN)/python docs/generate.py

# The wheel must work alone: in an environment of its own, away from the checkout and its grammar file.
wheel-test: $(VENV)/.installed-dev
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(BIN)/python -m build --outdir "$$away/dist" . >/dev/null; \
	$(PYTHON) -m venv "$$away/env"; \
	"$$away/env/bin/pip" install --quiet "$$away"/dist/*.whl; \
	cp -r examples "$$away"; cd "$$away"; \
	for wrapper in examples/*/*.elog; do env/bin/elog run "$$wrapper" "$$(dirname "$$wrapper")"; done; \
	env/bin/pip install --quiet "$$(echo dist/*.whl)[jobs]"; \
	env/bin/python -c "import elog.jobs; assert elog.jobs.Ledger('wheel.db', 'migrated').runs() == []"

install-test: $(VENV)/.installed-dev
	$(BIN)/pytest tests/installs.py

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/peers.py $(PAGES)
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/standard.py
	$(BIN)/python benchmarks/fusing.py
	$(BIN)/python benchmarks/short_forms.py
	$(BIN)/python benchmarks/starting.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/tenfold.py
	$(BIN)/python benchmarks/learning.py
	$(BIN)/python benchmarks/large_pages.py
	$(BIN)/python benchmarks/cores.py $(PAGES)
	$(BIN)/python benchmarks/crawl.py
	$(BIN)/python benchmarks/jobs.py
	$(BIN)/python benchmarks/matching.py
	$(BIN)/python benchmarks/market.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
