"""From `sensor_msgs` messages, live or recorded, to samples. Imports no ROS."""
