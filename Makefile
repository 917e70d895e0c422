SHELL := bash
RUN := scripts/loopback.sh
INPUTS := pyproject.toml scripts/setup.sh $(patsubst %,requirements/%.txt,cpu dev ros-wheels simulation)
# The quick tests of what rests on the versions of Python, NumPy and the formats' libraries. The
# cases named for `train` and `eval` need an extra that a robot lacks.
ROBOT_TESTS := test/test_install.py test/core/test_{aligner,lpu,monitor}.py test/files/test_yaml_files.py \
	test/sensors test/recordings -k 'not [train] and not [eval]'

# Before 2.3, which needs Python 3.11, NumPy's own types refuse a bare `ndarray`.
HAS_TYPES := .venv/bin/python -c 'import numpy; exit(numpy.lib.NumpyVersion(numpy.__version__) < "2.3.0")'

SEEDS ?= 900-904

# The development packages are installed uncompiled, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE
# A venv over a ROS 2 installation sees its pytest plugins, which were written for an older pytest.
export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1

.PHONY: demo test test-lerobot test-humble test-jazzy lint lint-workflow build bench simulator closed-loop clean

demo: build
	@$(RUN) python scripts/demo.py
	@echo "The same recording, audited without ROS:"
	@.venv/bin/stageguard audit examples/stove_drop --labels examples/stove_drop.labels.csv --out out/demo

# Three at a time on two cores, because many tests mostly wait for a recording to play. xdist's own order would
# leave the files of a few long tests for last.
test: .venv/dev.stamp
	@$(MAKE) --no-print-directory --jobs 2 --output-sync lint build
	OMP_NUM_THREADS=1 $(RUN) python -m pytest -p xdist.plugin --numprocesses 3 --dist loadfile \
		--no-loadscope-reorder --require-ros $(ARGS)

test-lerobot: .venv-lerobot/stamp
	OMP_NUM_THREADS=1 .venv-lerobot/bin/python -m pytest test/integrations/test_lerobot.py $(ARGS)

# Installed anew each time, since the install is what is tested.
test-humble test-jazzy: test-%:
	@scripts/setup-robot.sh $*
	env -u PYTHONPATH OMP_NUM_THREADS=1 ROS_DISTRO=$* .venv-$*/.venv/bin/python -m pytest \
		$(or $(ARGS),$(ROBOT_TESTS))

lint-workflow:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.venv-actionlint" \
		--override-channels --channel conda-forge actionlint shellcheck
	PATH="$(CURDIR)/.venv-actionlint/bin:$$PATH" actionlint .github/workflows/*.yml
	.venv-actionlint/bin/shellcheck --severity warning .ci/run scripts/setup*.sh

lint: .venv/dev.stamp
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	if $(HAS_TYPES); then .venv/bin/mypy; else echo "Types are not checked: that needs NumPy 2.3"; fi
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
	rm -rf .venv .venv-{actionlint,humble,jazzy,lerobot,sim} build install log out
