# The documented commands, on official ROS 2 builds. `.ci/run` has the whole suite.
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
        with:
          path: src/stageguard_ros
      - name: Install system packages
        run: |
          apt-get update
          apt-get install -y python3-venv python3-dev ros-${{ matrix.distro }}-py-trees
      - name: Install in a workspace, as docs/install.md says
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          python3 -m venv --system-site-packages .venv && . .venv/bin/activate
          touch .venv/COLCON_IGNORE
          pip install --upgrade pip
          pip install "./src/stageguard_ros[cpu,$ROS_DISTRO]"
          colcon build --packages-select stageguard_ros
          . install/setup.bash
          stageguard doctor --seconds 0
          ros2 launch stageguard_ros monitor.launch.py --show-args
      - name: Build in the clone, and replay the example
        working-directory: src/stageguard_ros
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          make demo
      - name: Test
        working-directory: src/stageguard_ros
        env:
          PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1  # As in `make test`.
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          .venv/bin/python -m pip install --constraint requirements/dev.txt hypothesis psutil pytest
          scripts/loopback.sh python -m pytest --require-ros test/core test/sensors test/ros
