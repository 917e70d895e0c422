SHELL := bash
RUN := scripts/loopback.sh
INPUTS := pyproject.toml $(filter-out %/lerobot.txt,$(wildcard requirements/*.txt)) scripts/setup.sh

SEEDS ?= 900-904

# The development packages are installed uncompiled, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lerobot lint build bench simulator closed-loop clean

demo: build
	@$(RUN) python scripts/demo.py
	@echo "The same recording, audited without ROS:"
	@.venv/bin/stageguard audit examples/stove_drop --labels examples/stove_drop.labels.csv --out out/demo

# Two at a time, because many tests mostly wait for a recording to play. xdist's own order would
# leave the files of a few long tests for last.
test: .venv/dev.stamp
	@$(MAKE) --no-print-directory --jobs 2 --output-sync lint build
	OMP_NUM_THREADS=1 $(RUN) python -m pytest --numprocesses 2 --dist loadfile \
		--no-loadscope-reorder --require-ros $(ARGS)

test-lerobot: .venv-lerobot/stamp
	OMP_NUM_THREADS=1 .venv-lerobot/bin/python -m pytest test/integrations/test_lerobot.py $(ARGS)

lint: .venv/dev.stamp
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-logo

# Through the venv's Python, so that the messages are built against the NumPy that will load them.
build: .venv/run.stamp
	@echo "Building with colcon; the first time takes a minute or two"
	@$(RUN) python -m colcon --log-level error build >/dev/null

bench: .venv/bench.stamp build
	@$(RUN) python -m benchmarks.bench $(ARGS)

closed-loop: simulator
	@scripts/simulator.sh -m benchmarks.closed_loop --seeds '$(SEEDS)' --tasks '$(TASKS)' $(ARGS)

simulator: .venv-sim/stamp

.venv-sim/stamp: .venv/run.stamp scripts/setup-simulator.sh
	@scripts/setup-simulator.sh
	@touch $@

.venv-lerobot/stamp: pyproject.toml requirements/lerobot.txt scripts/setup-lerobot.sh
	@scripts/setup-lerobot.sh
	@touch $@

.venv/run.stamp: $(INPUTS)
	@scripts/setup.sh
	@touch $@

.venv/bench.stamp: .venv/run.stamp
	@scripts/setup.sh bench
	@touch $@

.venv/dev.stamp: $(INPUTS)
	@scripts/setup.sh dev
	@touch .venv/run.stamp $@

clean:
	rm -rf .venv .venv-lerobot .venv-sim build install log out
