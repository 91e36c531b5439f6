"""ROS 2 nodes: messages to samples and back."""
