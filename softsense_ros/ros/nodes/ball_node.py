"""Puts a ball between the fingers of an emulated rig, and takes it away on request."""

from functools import partial

from std_msgs.msg import Float64MultiArray

from softsense_ros.ros.base import ManagedNode
from softsense_ros.ros.deploy.gripper_plan import BallSettings


class BallNode(ManagedNode[BallSettings]):
    """Tells the emulator what lies in each finger's bending plane."""

    kind = "ball"
    settings_class = BallSettings

    def start(self) -> None:
        self._obstacles = {
            finger: self.publisher(Float64MultiArray, f"{finger}/emulated/obstacle", latched=True)
            for finger in self.settings.mounts
        }
        self.trigger("~/place", partial(self._put, present=True))
        self.trigger("~/remove", partial(self._put, present=False))
        self._put(present=True)

    def _put(self, present: bool) -> str:
        for finger, mount in self.settings.mounts.items():
            disc = self.settings.cut(mount) if present else None
            self._obstacles[finger].publish(Float64MultiArray(data=disc or ()))
        return "placed" if present else "removed"


if __name__ == "__main__":
    BallNode.main()
