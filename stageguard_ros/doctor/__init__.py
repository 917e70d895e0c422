"""The checks of `stageguard doctor`. Imports no ROS."""
