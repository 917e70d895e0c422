"""Bags and data sets as streams of samples. Imports no ROS."""
