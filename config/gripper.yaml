# Three emulated fingers and a ball: softsense run gripper.yaml
# For a real gripper, take the `rig` section from rig.yaml, and your own model and calibrations.

fingers:                  # one model; `softsense calibrate` gives each finger's four numbers
  finger_a:
    model: joint
    calibration: {flex_gain: 1.022, flex_offset: -0.044, pressure_scale: 1.145, force_scale: 0.893}
  finger_b:
    model: joint
    calibration: {flex_gain: 0.875, flex_offset: 0.121, pressure_scale: 0.907, force_scale: 1.124}
  finger_c:
    model: joint
    calibration: {flex_gain: 1.077, flex_offset: -0.131, pressure_scale: 1.004, force_scale: 0.999}

gripper:
  mounts:                 # also radius: 0.03, height: 0 (metres) and tilt_deg: 15
    finger_a: {azimuth_deg: 0}
    finger_b: {azimuth_deg: 120}
    finger_c: {azimuth_deg: 240}
  # gravity: {frame: world}    # if an arm turns the gripper; by default it hangs down
  controller: {}          # leave it out to command the pressure yourself
  ball: {radius: 0.032, stiffness: 500, centre: [0.002, 0.001, 0.095]}   # only when emulated
  # separate_processes: true   # for each estimator, at more CPU time

rig:
  emulate: true
  sampler:
    fingers:
      finger_a: {flex: {channel: 0}, pressure: {channel: 1, zero_v: 0.2, kpa_per_v: 22.22}}
      finger_b: {flex: {channel: 2}, pressure: {channel: 3, zero_v: 0.2, kpa_per_v: 22.22}}
      finger_c: {flex: {channel: 4}, pressure: {channel: 5, zero_v: 0.2, kpa_per_v: 22.22}}
  regulator: {input: 0-10V}
  emulation:
    sisters: {finger_a: 1, finger_b: 2, finger_c: 3}   # none is the finger that was trained on
