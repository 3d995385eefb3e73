"""The tracker as a MAVLink camera: protocols and frames, without ROS."""
