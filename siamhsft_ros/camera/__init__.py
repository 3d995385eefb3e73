"""The camera: its clock, its lens and its motion."""
