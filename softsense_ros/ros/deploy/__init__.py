"""An installation's YAML file, the plan of its nodes, and their processes. No ROS."""
