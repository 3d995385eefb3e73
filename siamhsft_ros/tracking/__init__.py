"""Crop geometry, motion, loss and recovery; numpy and OpenCV only."""
