PYTHON ?= python3
PEERS_PYTHON ?= python3.12
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: install chromium demo test bench

install: .venv/installed

# torch goes first and alone, so that pip takes the pinned build and no other.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt torch
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

demo: install
	$(BIN)/gamelens evolve
	$(BIN)/gamelens surrogate
	$(BIN)/gamelens explain
	$(BIN)/gamelens payoff
	$(BIN)/gamelens payoff --among outsiders
	$(BIN)/gamelens payoff --of agents
	$(BIN)/gamelens report

# The report's tests drive a real browser.
chromium:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null \
		|| { $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq chromium; }

# The page's scripts share one scope, so they are linted as one file.
test: install chromium
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build && cat gamelens/report/page/*.js > build/page.js && $(BIN)/oxlint --no-ignore --deny-warnings build/page.js
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist worksteal

# The peers' newest releases need Python 3.12. They are given NumPy models, so torch is left out.
.venv-peers/installed: benchmarks/peers.txt
	$(PEERS_PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r benchmarks/peers.txt
	.venv-peers/bin/pip install --quiet --no-deps -e .
	touch $@

# AUCTIONGYM_CONFIGS may name AuctionGym's own settings files, to time those too.
bench: install chromium .venv-peers/installed
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/main_job.py
	$(BIN)/python benchmarks/dilemma.py
	.venv-peers/bin/python benchmarks/tree_models.py
	.venv-peers/bin/python benchmarks/shapley.py
	.venv-peers/bin/python benchmarks/interactions.py
	for run in "auto 0" "auto 1"; do $(BIN)/python benchmarks/honest_errors.py $$run 7; done
	$(BIN)/python benchmarks/auction.py explaining
	for run in "dr 1010" "dm 1000" "ips 1000" "dr 1000 10 6"; do $(BIN)/python benchmarks/auction.py quality $$run; done
	$(BIN)/python benchmarks/auction.py files $(AUCTIONGYM_CONFIGS)
	$(BIN)/python benchmarks/payoff.py train runs/bench
	for part in speed memory; do $(BIN)/python benchmarks/payoff.py $$part runs/bench; done
	$(BIN)/python benchmarks/payoff.py coverage
	.venv-peers/bin/python benchmarks/payoff.py peers runs/bench
	$(BIN)/python benchmarks/commands.py
	$(BIN)/pip install --quiet mpe2==1.2.0 && $(BIN)/python benchmarks/policies.py
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/scaling.py
