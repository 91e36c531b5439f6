"""What every node shares: its lifecycle, diagnostics and a clean exit."""

import traceback
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any, ClassVar

from rclpy.action import ActionServer
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_srvs.srv import Trigger

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings
from softsense_ros.core.severity import Severity
from softsense_ros.ros.deploy.restarting import Restart
from softsense_ros.ros.deploy.topic_names import frame_of
from softsense_ros.ros.diagnostics import Diagnosis, Reporter
from softsense_ros.ros.executor import destroy_state_machine
from softsense_ros.ros.hosting import host
from softsense_ros.ros.node_parameters import NodeParameters
from softsense_ros.ros.state_log import Phase
from softsense_ros.ros.topics import DEPTH, Subscription, make_publisher, qos


class ManagedNode[SettingsT: Settings](LifecycleNode):  # type: ignore[misc]
    """A lifecycle node whose parameters are the fields of its `settings_class`.

    A subclass fills in `load`, `start` and `diagnose`. Whatever `start` makes through the methods
    here is undone, in reverse order, when the node is deactivated or exits for any reason.
    """

    kind: ClassVar[str]
    settings_class: type[SettingsT]
    diagnose_period: ClassVar[float] = 0.25

    def __init__(self, settings: SettingsT | None = None, **node_options: Any) -> None:
        super().__init__(
            self.kind, automatically_declare_parameters_from_overrides=True, **node_options
        )
        self.frame = frame_of(self.get_namespace())
        self.hardware_id: str = self.get_namespace().strip("/") or self.get_name()
        self._undo = ExitStack()
        self._state = "unconfigured"
        self._failure: Exception | None = None
        self._restart = Restart()
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._reporter = Reporter(self)
        self._settings_parameters = NodeParameters(
            self, self.settings_class, settings, may_change=lambda: self._state == "unconfigured"
        )
        self.settings: SettingsT = self._settings_parameters.read()
        self._survive_impossible_transitions()
        self.create_timer(self.diagnose_period, self._report, clock=self._steady)
        if self.get_parameter("autostart").value:
            for transition in (self.trigger_configure, self.trigger_activate):
                transition()
                if self._failure:
                    self.destroy_node()
                    raise self._failure

    def load(self) -> None:
        """Do the slow part of getting ready, such as reading a model."""

    def start(self) -> None:
        """Make the publishers, subscriptions and timers, and open any link."""
        raise NotImplementedError

    def diagnose(self) -> Diagnosis:
        """The active node's condition."""
        return Diagnosis(Severity.OK, "running")

    def passing_conditions(self) -> Iterable[Diagnosis]:
        """Those since the last call that may be over already, and so missed by `diagnose`."""
        return ()

    def now(self) -> int:
        """The node's clock, real or simulated, in nanoseconds."""
        return int(self.get_clock().now().nanoseconds)

    def on_stop(self, callback: Callable[[], object]) -> None:
        """Call back on leaving the active state, before anything made earlier is destroyed."""
        self._undo.callback(callback)

    def publisher(self, kind: type, topic: str, *, latched: bool = False) -> Any:
        """A reliable publisher. A latched one keeps its last message for late subscribers."""
        publisher = make_publisher(self, kind, topic, qos(1, latched=True) if latched else qos())
        self._undo.callback(self.destroy_publisher, publisher)
        return publisher

    def subscribe(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        depth: int = DEPTH,
        *,
        latched: bool = False,
    ) -> None:
        """Call back with each message, keeping at most the `depth` newest in wait."""

        def hear(message: Any) -> None:
            callback(message)
            self._report_change()

        self.on_stop(Subscription(self, kind, topic, hear, depth, latched=latched).close)

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call back on the monotonic clock, which simulated time cannot pause."""
        timer = self.create_timer(seconds, callback, clock=self._steady)
        self._undo.callback(self.destroy_timer, timer)

    def serve(self, kind: type, name: str, callback: Callable[[Any], str]) -> None:
        """Offer a service that replies with `success` and `message`: the result, or the error."""

        def reply(request: Any, response: Any) -> Any:
            try:
                response.message, response.success = callback(request), True
            except SoftSenseError as error:
                response.message = str(error)
            self._report_change()
            return response

        self._undo.callback(self.destroy_service, self.create_service(kind, name, reply))

    def client(self, kind: type, name: str) -> Any:
        """A client of another node's service."""
        client = self.create_client(kind, name)
        self._undo.callback(self.destroy_client, client)
        return client

    def trigger(self, name: str, callback: Callable[[], str]) -> None:
        """Offer a `std_srvs/Trigger` service."""
        self.serve(Trigger, name, lambda _request: callback())

    def restart(self, error: Exception) -> None:
        """After a callback has crashed: report it, deactivate, and activate again in a moment."""
        self.get_logger().error("".join(traceback.format_exception(error)))
        if self._state == "active":
            self.trigger_deactivate()
            self._failure = RuntimeError(f"crashed with {error!r}; restarting")
            self._restart.schedule()
            self._report()

    def on_configure(self, state: object) -> Any:
        def configure() -> None:
            self.settings = self._settings_parameters.read()
            self.load()

        return self._attempt(configure, "inactive")

    def on_activate(self, state: object) -> Any:
        return self._attempt(self.start, "active")

    def on_deactivate(self, state: object) -> Any:
        return self._attempt(self._undo.close, "inactive")

    def on_cleanup(self, state: object) -> Any:
        return self._attempt(self._undo.close, "unconfigured")

    def on_shutdown(self, state: object) -> Any:
        self._state = "finalized"  # also if it fails
        return self._attempt(self._undo.close, "finalized")

    def destroy_node(self) -> None:
        try:
            self._undo.close()
        finally:
            destroy_state_machine(self)
            for waitable in list(self.waitables):  # rclpy leaves them to the garbage collector
                if isinstance(waitable, ActionServer):
                    waitable.destroy()
            super().destroy_node()

    @classmethod
    def main(cls) -> None:
        """Be the whole process."""
        host([cls])

    def _attempt(self, step: Callable[[], None], goal: str) -> Any:
        self._failure = None
        self._restart.cancel()
        try:
            step()
        except Exception as error:  # rclpy would swallow it without a word
            self._failure = error
            self._undo.close()
            return TransitionCallbackReturn.FAILURE
        self._state = goal
        return TransitionCallbackReturn.SUCCESS

    def _report(self) -> None:
        if self._restart.take_if_due() and self._state == "inactive":
            self.trigger_activate()
        if self._failure:
            self._reporter.report(Diagnosis(Severity.ERROR, str(self._failure)), Phase.FAILED)
        elif self._state == "active":
            self._reporter.report(self._diagnose_now())
        else:
            self._reporter.report(Diagnosis(Severity.WARN, self._state), Phase.IDLE)

    def _report_change(self) -> None:
        """A state that one callback makes and the next one ends falls between the timer's looks."""
        self._reporter.report_change(self._diagnose_now())

    def _diagnose_now(self) -> Diagnosis:
        for condition in self.passing_conditions():
            self._reporter.report_change(condition)
        return self.diagnose()

    def _survive_impossible_transitions(self) -> None:
        """rclpy raises out of the executor when asked, say, to activate an active node."""
        (service,) = [s for s in self.services if s.srv_type.__name__ == "ChangeState"]
        change_state = service.callback

        def guarded(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError:
                return response

        service.callback = guarded
