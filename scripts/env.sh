# Source this in bash, after `make build`, to run the node and the `stageguard` command.
stageguard_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
. "$stageguard_root/.venv/bin/activate"
if [ -e "$VIRTUAL_ENV/ros-from-wheels" ]; then
  export AMENT_PREFIX_PATH="$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$VIRTUAL_ENV"
fi
if [ -e "$stageguard_root/install/local_setup.bash" ]; then
  . "$stageguard_root/install/local_setup.bash"
fi
unset stageguard_root
