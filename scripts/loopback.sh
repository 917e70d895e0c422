#!/usr/bin/env bash
# Runs a command with DDS confined to this machine, so that no real robot hears the demo or a test.
set -eo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/scripts/env.sh"
export RMW_IMPLEMENTATION=rmw_fastrtps_cpp
export FASTRTPS_DEFAULT_PROFILES_FILE="$root/config/fastdds_loopback.xml"
export FASTDDS_DEFAULT_PROFILES_FILE="$FASTRTPS_DEFAULT_PROFILES_FILE"
# Any other value makes ROS replace the profile's transports with its own, which bind everywhere.
export ROS_AUTOMATIC_DISCOVERY_RANGE=SYSTEM_DEFAULT
unset ROS_LOCALHOST_ONLY ROS_STATIC_PEERS ROS_DISCOVERY_SERVER
# Apart from whatever else runs on this machine in the user's own domain.
export ROS_DOMAIN_ID="${STAGEGUARD_DOMAIN_ID:-$((60 + $$ % 40))}"
exec "$@"
