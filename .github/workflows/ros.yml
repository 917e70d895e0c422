# The node on official ROS 2 builds. `.ci/run` has the whole suite.
name: ROS 2
on: [push, pull_request]
permissions:
  contents: read

jobs:
  node:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size 1g  # Docker's 64 MB would not hold the DDS segments.
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install system packages
        run: apt-get update && apt-get install -y python3-venv python3-dev
      - name: Build, and replay the example
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          make demo
      - name: Test
        env:
          PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1  # ROS's own plugins are written for an older pytest.
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          .venv/bin/python -m pip install --constraint requirements/dev.txt \
            hypothesis playwright psutil py-trees pytest
          scripts/loopback.sh python -m pytest --require-ros test/core test/sensors test/ros
