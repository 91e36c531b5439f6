"""A controller node's moves as the action `control_msgs/GripperCommand`."""

from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Protocol, Self

from control_msgs.action import GripperCommand  # type: ignore[import-untyped]
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.clock import Clock, ClockType
from rclpy.task import Future

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.gripper.controller import GraspController
from softsense_ros.gripper.grasp import Grasp
from softsense_ros.gripper.state import State
from softsense_ros.gripper.targets import GAP_TOLERANCE, Gap, check_gap_is_measured

PERIOD = 0.1  # s between looks at a goal, each with feedback


class Commander(Protocol):
    """What a node needs to offer the action."""

    controller: GraspController
    orders: int
    """How many orders it has taken, by any route."""
    grasp: Grasp | None
    """The newest, however old."""

    def move(self, target: Gap, force: float) -> object:
        """Go to a gap, pressing with at most `force`."""

    def release(self) -> object:
        """Vent every finger."""

    def trusted_grasp(self) -> Grasp | None:
        """The newest grasp, if it is fresh and usable."""


@dataclass
class _Goal:
    handle: Any
    gap: float
    order: int
    began: float = field(default_factory=monotonic)
    seen: float = field(default_factory=monotonic)
    """When there last was an estimate to act on."""
    result: Any = field(default_factory=Future)


class GripperAction:
    """Follows one goal at a time: it reaches the gap, or stalls on an object at the effort.

    Make it once for a node: it outlives a deactivation, so that the aborted goal gets its result.
    """

    def __init__(self, node: Any, name: str) -> None:
        self._commander: Commander = node
        self._log = node.get_logger()
        self._active = False
        self._goal: _Goal | None = None
        self._results: dict[bytes, Any] = {}
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(PERIOD, self._follow, clock=steady, autostart=False)
        ActionServer(
            node,
            GripperCommand,
            name,
            self._await_result,
            goal_callback=self._judge,
            handle_accepted_callback=self._begin,
            cancel_callback=lambda _handle: CancelResponse.ACCEPT,
        )

    def start(self) -> Self:
        """Accept goals."""
        self._active = True
        return self

    def stop(self) -> None:
        """Abort the goal, and reject others."""
        self._active = False
        self._abort("the controller has stopped")

    def _select_force(self, command: Any) -> float:
        """An opening goal needs no grip force, so its `max_effort` may exceed `max_force`."""
        settings = self._commander.controller.settings
        opening = command.position > max(self._gap() - 2 * GAP_TOLERANCE, 0.0)
        if command.max_effort <= 0 or (opening and command.max_effort > settings.max_force):
            return min(settings.default_force, settings.max_force)
        return float(command.max_effort)

    def _judge(self, request: Any) -> Any:
        try:
            if not self._active:
                raise SoftSenseError("the controller is not active")
            command, controller = request.command, self._commander.controller
            controller.check(self._select_force(command), Gap(command.position))
            if command.position <= self._gap():  # opening falls back to venting, which always works
                controller.readiness.check_closed_loop()
            check_gap_is_measured(self._commander.trusted_grasp())
        except SoftSenseError as error:
            self._log.warning(f"goal rejected: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _begin(self, handle: Any) -> None:
        self._abort("a newer goal has come")
        command = handle.request.command
        self._commander.move(Gap(command.position), self._select_force(command))
        goal = self._goal = _Goal(handle, max(command.position, 0.0), self._commander.orders)
        self._results[bytes(handle.goal_id.uuid)] = goal.result
        self._timer.reset()
        handle.execute()

    async def _await_result(self, handle: Any) -> Any:
        return await self._results.pop(bytes(handle.goal_id.uuid))

    def _follow(self) -> None:
        goal, commander, now = self._goal, self._commander, monotonic()
        assert goal is not None
        controller, grasp = commander.controller, commander.trusted_grasp()
        goal.seen = now if grasp else goal.seen
        if commander.orders != goal.order:
            self._abort("a service has taken over")
        elif controller.reason and (grasp or controller.state is not State.UNSURE):
            if controller.state is State.UNSURE:
                controller.halt()
            self._abort(f"the gripper is {controller.state}: {controller.reason}")
        elif goal.handle.is_cancel_requested:
            self._stay()
            self._end(goal.handle.canceled)
        elif grasp and (controller.settled or controller.state in (State.POSITIONED, State.OPEN)):
            reached = abs(self._gap() - goal.gap) <= 2 * GAP_TOLERANCE
            self._end(goal.handle.succeed, reached_goal=reached, stalled=not reached)
        elif now - goal.seen > controller.settings.patience and goal.gap > self._gap():
            commander.release()  # a failed sensor must not lock the object in
            self._abort("there is no usable estimate to open by, so the fingers were vented")
        elif now - goal.began > controller.settings.goal_timeout:
            self._stay()
            self._abort("goal_timeout has passed")
        elif grasp:
            goal.handle.publish_feedback(GripperCommand.Feedback(**self._readings()))

    def _gap(self) -> float:
        """The last that was estimated, or 0."""
        grasp = self._commander.grasp
        return (grasp and grasp.aperture) or 0.0

    def _stay(self) -> None:
        """Stop where the fingers are. Nothing that they hold is dropped."""
        controller = self._commander.controller
        if not any(controller.pressures.values()):
            self._commander.release()
        elif controller.state is State.MOVING:
            controller.halt()

    def _readings(self) -> dict[str, float]:
        grasp = self._commander.trusted_grasp()
        return {"position": self._gap(), "effort": grasp.squeeze or 0.0} if grasp else {}

    def _abort(self, reason: str) -> None:
        if self._goal:
            self._log.warning(f"goal aborted: {reason}")
            self._end(self._goal.handle.abort)

    def _end(self, verdict: Any, **flags: bool) -> None:
        goal, self._goal = self._goal, None
        assert goal is not None
        self._timer.cancel()
        verdict()
        goal.result.set_result(GripperCommand.Result(**self._readings(), **flags))
