"""What every layer shares: boxes, crop geometry, frames, model specs and schemas. No torch and no ROS."""
