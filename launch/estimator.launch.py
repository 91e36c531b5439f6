"""One finger's estimator, for labs that publish `flex` and `pressure` themselves."""

from softsense_ros.ros.launching import description


def generate_launch_description():
    return description(
        "estimator",
        model=(None, "A folder from `softsense train`, or joint for the simulator's model."),
        finger=("finger_a", "The finger's name, which is its namespace."),
        namespace=("", "The namespace of the rig that the finger belongs to."),
        use_sim_time=("false", "Follow /clock."),
    )
