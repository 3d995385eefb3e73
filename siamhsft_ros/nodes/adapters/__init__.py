"""What joins the nodes to ROS: inputs, outputs, messages, parameters and the spin loop."""
