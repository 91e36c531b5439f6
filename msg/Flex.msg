# One reading of a finger's flex sensor.

std_msgs/Header header

# Volts at the divider. NaN is a missing reading.
float64 voltage
