"""A generated scene and gimbal, for the demo, the tests and calibration."""
