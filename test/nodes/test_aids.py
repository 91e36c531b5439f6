import numpy as np
import pytest
from geometry_msgs.msg import Point, Quaternion, TransformStamped, WrenchStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import FluidPressure, Imu
from tf2_msgs.msg import TFMessage

from softsense_ros import Estimator
from softsense_ros.core.estimate import Aids
from softsense_ros.models.folder import BUNDLED, Model, read_model, write_model
from softsense_ros.msg import FingerEstimate, Flex, Markers
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.physics.finger_sensors import SensorParameters
from softsense_ros.physics.imu import BendImu
from softsense_ros.ros import messages
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.nodes.estimator_node import EstimatorNode
from softsense_ros.ros.topics import qos
from softsense_ros.simulation.simulator import FingerSimulator, obstacle_at

BASE = Rotation.from_euler("xyz", [0.3, 2.0, -1.0])
CELL = Rotation.from_euler("xyz", [1.0, 0.2, 0.5])
UNLOADED = np.array([1.0, -2.0, 3.0])
TOPICS = {
    "imu": Imu,
    "markers": Markers,
    "load_cell": WrenchStamped,
    "flex": Flex,
    "pressure": FluidPressure,
}


def quaternion(rotation):
    return Quaternion(**dict(zip("xyzw", rotation.as_quat().tolist(), strict=True)))


def test_extra_sensors_reach_a_physics_model_in_the_finger_frame_and_may_vanish(ros, tmp_path):
    filter_ = {"finger": FingerParameters().model_dump(), "sensor": SensorParameters().model_dump()}
    manifest = read_model(BUNDLED / "direct").manifest
    model = Model(manifest.model_copy(update={"method": "physics", "filter": filter_}))
    write_model(model, tmp_path / "model")
    mounting = TransformStamped(child_frame_id="cell")
    mounting.transform.rotation = quaternion(CELL)
    frames = ros.node.create_publisher(TFMessage, "/tf_static", qos(1, latched=True))
    frames.publish(TFMessage(transforms=[mounting]))
    settings = EstimatorSettings(
        model=str(tmp_path / "model"), fuse=["markers", "load_cell", "imu"]
    )
    ros.add(EstimatorNode, settings)
    found = ros.collect(FingerEstimate, "/estimate")
    publishers = {topic: ros.publisher(kind, topic) for topic, kind in TOPICS.items()}

    finger, obstacle = FingerSimulator(), obstacle_at(0.1, 0.8)
    reference, unaided, bend, before = Estimator(model), Estimator(model), BendImu(), None
    for row in range(50):
        true = finger.step(0.0 if row < 15 else 30e3, obstacle=obstacle)
        stamped = messages.header((10 + row) * messages.SECOND // 10, "cell")
        on_cell = (CELL.inv() * BASE).apply([true.force[0], 0, true.force[1]]) + UNLOADED
        spin, up = (0, 10 * (true.angle - (before or true.angle)), 0), (0, 9.81, 0)
        before = true.angle
        sent = {
            "imu": Imu(header=stamped),
            "markers": Markers(
                header=stamped, positions=[Point(x=x, z=z) for x, z in true.markers]
            ),
            "load_cell": messages.wrench_message(stamped, on_cell),
            "pressure": messages.pressure_message(stamped, true.pressure),
            "flex": Flex(header=stamped, voltage=true.flex),
        }
        sent["markers"].base.orientation = quaternion(BASE)
        sent["imu"].angular_velocity.y, sent["imu"].linear_acceleration.y = spin[1], up[1]
        for topic in list(sent)[0 if row < 40 else 3 :]:
            publishers[topic].publish(sent[topic])
        ros.until(lambda: len(found) > row)  # noqa: B023

        # The cell's zero is known from the first pressure after the vented rows.
        force = true.force if row > 15 else None
        aids = Aids(true.markers, force, bend.update(1 + row / 10, (spin, up)))
        expected = reference.step(true.pressure, true.flex, aids if row < 40 else None)
        alone = unaided.step(true.pressure, true.flex)
        assert found[row].angles == pytest.approx(expected.angles, abs=1e-6), row
        assert found[row].force.x == pytest.approx(expected.force[0], abs=1e-6), row
        if row == 39:
            assert aids.angle is not None
            assert true.force[0] > 0.1
            assert found[row].force_covariance[0] < alone.force_covariance[0, 0]
