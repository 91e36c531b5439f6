# A finger's markers in order from base to tip, in the finger frame.

# The stamp is the cameras' exposure.
std_msgs/Header header

# Metres. An unseen marker is NaN.
geometry_msgs/Point[] positions

# Where the finger frame is in the motion-capture frame.
geometry_msgs/Pose base
