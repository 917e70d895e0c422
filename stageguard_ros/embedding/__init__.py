"""The private parts of `stageguard_ros.api`, which embeds the monitor in a Python program."""
