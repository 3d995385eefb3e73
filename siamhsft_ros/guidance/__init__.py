"""The mathematics of steering, without ROS."""
