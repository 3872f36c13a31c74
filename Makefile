PYTHON ?= python3
PEERS_PYTHON ?= python3.12
# The address of PyTorch's index of CPU builds. Without it, pip takes the CUDA build on most Linux machines.
TORCH_INDEX ?=
BIN := .venv/bin
PYTEST := pytest -n auto --maxprocesses 4 --dist worksteal -rfEs

.PHONY: install demo test test-oldest bench

# $(call set_up,ENVIRONMENT,OPTIONS OF tools/requirements.py,OPTIONS OF PIP)
define set_up
	$(PYTHON) -m venv $1
	$1/bin/python tools/requirements.py $2 > $1/requirements.txt
	$1/bin/pip install --quiet $3 $(if $(TORCH_INDEX),--extra-index-url $(TORCH_INDEX)) -r $1/requirements.txt
	$1/bin/pip install --quiet --no-deps -e .
endef

.venv/runs: pyproject.toml constraints.txt
	$(call set_up,.venv,,-c constraints.txt)
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(call set_up,.venv,--extras,-c constraints.txt)
	touch .venv/runs $@

.venv-oldest/installed: pyproject.toml
	$(call set_up,.venv-oldest,--extras --oldest)
	touch $@

install: .venv/installed

demo: .venv/runs
	$(BIN)/gamelens evolve
	$(BIN)/gamelens surrogate
	$(BIN)/gamelens explain
	$(BIN)/gamelens payoff
	$(BIN)/gamelens payoff --among outsiders
	$(BIN)/gamelens payoff --of agents
	$(BIN)/gamelens report

# The page's scripts share one scope, so they are linted as one file.
test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build && cat gamelens/report/page/*.js > build/page.js && $(BIN)/oxlint --no-ignore --deny-warnings build/page.js
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/$(PYTEST)

# The tests again, with every library at its lower bound. Those have wheels for Python 3.11 and 3.12.
test-oldest: .venv-oldest/installed
	.venv-oldest/bin/$(PYTEST)

# The peers' newest releases need Python 3.12. They are given NumPy models, so torch is left out.
.venv-peers/installed: benchmarks/peers.txt
	$(PEERS_PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r benchmarks/peers.txt
	.venv-peers/bin/pip install --quiet --no-deps -e .
	touch $@

# AUCTIONGYM_CONFIGS may name AuctionGym's own settings files, to time those too.
bench: install .venv-peers/installed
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
