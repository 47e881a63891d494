PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

DATA ?= ../shared/data
PEERS ?= $(HOME)/.cache/chartproof/peers
RESULTS ?= bench-results.md

.PHONY: demo test bench bench-peers

demo: $(INSTALLED)
	$(BIN)/chartproof --workspace demo-workspace demo

test: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.speed $(DATA) --peers $(PEERS) --output $(RESULTS) \
		--rows $(ROWS) --skip $(SKIP)

bench-peers: $(patsubst %,$(PEERS)/%/installed,es-aces medspacy sentence-transformers pyhealth)

$(PEERS)/es-aces/installed: PINS = es-aces==0.7.3
$(PEERS)/medspacy/installed: PINS = medspacy==1.3.1
$(PEERS)/sentence-transformers/installed: PINS = sentence-transformers==6.3.0 torch==2.13.0
$(PEERS)/pyhealth/installed: PINS = pyhealth==2.1.0
$(PEERS)/pyhealth/installed: PYTHON = python3.12
$(PEERS)/%/installed:
	test -x $(@D)/bin/python || $(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet $(PINS)
	touch $@

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
