"""Publishing a playlist at its own pace, with /clock."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from time import monotonic
from typing import Any

from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.msg import FingerEstimate, RobotEstimate
from softsense_ros.ros.deploy.estimator_topics import manifests_of
from softsense_ros.ros.deploy.namespaces import absolute
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.messages import header
from softsense_ros.ros.neighbours import refuse_live_regulator
from softsense_ros.ros.programs.replay_source import Playlist
from softsense_ros.ros.session import ANNOUNCEMENT, DISCOVERY, session, spin_until
from softsense_ros.ros.topics import Subscription, qos

CLOCK_PERIOD = 0.02  # s of real time
START_DEADLINE = 60.0  # s for the nodes that we start ourselves
AUDIENCE_DEADLINE = 2.5  # s for a first subscriber to appear
_CHECK_PERIOD = 0.25  # s
_FINISHED = 1.0  # s with no estimate
DEPTH = 2000  # messages that an estimator may fall behind
LATCHED = "/tf_static"


def count_estimators(node: Any, topic: str) -> int:
    """How many estimator nodes subscribe to `topic`."""
    subscribers = node.get_subscriptions_info_by_topic(topic)
    return sum(subscriber.node_name == "estimator" for subscriber in subscribers)


def await_estimators(node: Any, listening: Callable[[], bool]) -> None:
    """Spin until the estimators that we started are `listening`."""
    if not spin_until(node, listening, START_DEADLINE):
        raise SoftSenseError(f"the estimators did not start within {START_DEADLINE:.0f} s")


@contextmanager
def letting_estimators_finish(node: Any, listeners: Sequence[NodeSpec]) -> Iterator[None]:
    """After the block, wait for as long as estimates come: an estimator may be far behind."""
    fresh: deque[bytes] = deque(maxlen=1)
    for spec in listeners:
        for manifest in manifests_of([spec]):
            # The one that it always sends, so that listening costs it no further message.
            kind, name = (
                (FingerEstimate, "estimate")
                if manifest.segments
                else (RobotEstimate, "robot_estimate")
            )
            Subscription(
                node,
                kind,
                absolute(spec.namespace, name),
                lambda raw: fresh.append(raw),
                1,
                raw=True,
            )
    yield
    while spin_until(node, lambda: fresh, _FINISHED):
        fresh.clear()


class Player:
    """Plays a playlist on `node`, and refuses to share a ROS graph with a live regulator."""

    def __init__(self, node: Any, playlist: Playlist, watch: Callable[[], object]) -> None:
        self._node = node
        self._playlist = playlist
        self._watch = watch
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._publishers = {
            topic: node.create_publisher(kind, topic, qos(DEPTH, latched=topic == LATCHED))
            for topic, kind in playlist.topics.items()
        }
        self._tick_due = self._check_due = 0.0

    def wait_for(self, listeners: Sequence[NodeSpec], others: float = DISCOVERY) -> None:
        """Wait for the estimators among `listeners`, and then `others` seconds for the rest."""
        inputs = self._playlist.inputs_for(listeners)

        def heard() -> bool:
            self._check()
            return all(
                self._publishers[topic].get_subscription_count() >= inputs.count(topic)
                and count_estimators(self._node, topic) >= inputs.count(topic)
                for topic in inputs
            )

        await_estimators(self._node, heard)
        spin_until(self._node, self._has_audience, AUDIENCE_DEADLINE)
        spin_until(self._node, self._check, others)

    def play(self, rate: float = 1.0, start: float = 0.0) -> None:
        """Publish one pass, from `start` seconds in, at `rate` times real time."""
        first = began = None
        for topic, time, message in self._playlist.entries():
            first = time + round(start * SECOND) if first is None else first
            if time >= first:
                if began is None:
                    began, self._tick_due = monotonic(), 0.0
                self._wait(time, began + (time - first) / SECOND / rate, rate)
            if time >= first or topic == LATCHED:
                self._publishers[topic].publish(message)
        if began is None:
            raise SoftSenseError(f"{self._playlist.source}: nothing to play after {start:g} s")
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=DISCOVERY))

    def _wait(self, time: int, due: float, rate: float) -> None:
        """Run the clock toward `time`, which falls at `due` on the monotonic clock."""
        while True:
            now = monotonic()
            if now >= self._tick_due:
                self._tick_due = now + CLOCK_PERIOD
                early = round(max(due - now, 0.0) * rate * SECOND)
                self._clock.publish(Clock(clock=header(time - early).stamp))
                self._check()
            if now >= due:
                return
            self._node.executor.spin_once(timeout_sec=min(due, self._tick_due) - now)

    def _has_audience(self) -> bool:
        self._check()
        return any(publisher.get_subscription_count() for publisher in self._publishers.values())

    def _check(self) -> None:
        if monotonic() < self._check_due:
            return
        self._check_due = monotonic() + _CHECK_PERIOD
        self._watch()
        refuse_live_regulator(self._node, self._publishers)


def replay(
    playlist: Playlist,
    listeners: Sequence[NodeSpec],
    *,
    rate: float,
    start: float,
    passes: float = inf,
) -> None:
    """Start `listeners` on simulated time, and play to them and to whoever else is there."""
    with session("replay") as node, Supervisor(listeners, use_sim_time=True) as running:
        player = Player(node, playlist, running.watch)
        with letting_estimators_finish(node, listeners):
            player.wait_for(listeners, ANNOUNCEMENT)
            while passes > 0:
                player.play(rate, start)
                passes -= 1
