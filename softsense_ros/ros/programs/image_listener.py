"""Hears a camera's topic for `doctor`, which otherwise needs no ROS."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from threading import Event, Thread

from softsense_ros.devices.camera.pictures import PictureFeed
from softsense_ros.ros.image_input import DISCOVERY_PERIOD, ImageInput
from softsense_ros.ros.session import session, spin_until


@contextmanager
def listening(topic: str, pictures: PictureFeed) -> Iterator[None]:
    """Put the topic's pictures into `pictures` for the while."""
    with session("doctor") as node:
        node.create_timer(DISCOVERY_PERIOD, ImageInput(node, topic, pictures).discover_publisher)
        done = Event()
        spinner = Thread(target=spin_until, args=(node, done.is_set, inf))
        spinner.start()
        try:
            yield
        finally:
            done.set()
            spinner.join()
