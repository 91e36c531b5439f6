"""Subscribes to a camera's topic with the message type that its publisher has."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any, NoReturn

from sensor_msgs.msg import CompressedImage, Image

from softsense_ros.camera.capture import decode_compressed_image, decode_image
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.devices.camera.pictures import PictureFeed
from softsense_ros.ros.messages import nanoseconds
from softsense_ros.ros.topics import Subscription

DISCOVERY_PERIOD = 0.25  # s
_MESSAGE_CLASSES = {
    "sensor_msgs/msg/Image": Image,
    "sensor_msgs/msg/CompressedImage": CompressedImage,
}


class ImageInput:
    """Puts the images of `topic` into `feed`. A node may use only one type for a topic."""

    def __init__(self, node: Any, topic: str, feed: PictureFeed) -> None:
        self._node, self._topic, self._feed = node, node.resolve_topic_name(topic), feed
        self._subscription: Subscription | None = None

    def discover_publisher(self) -> None:
        """Subscribe once the topic has a publisher. Call it every `DISCOVERY_PERIOD`."""
        if self._subscription:
            return
        types = {info.topic_type for info in self._node.get_publishers_info_by_topic(self._topic)}
        if supported := types & _MESSAGE_CLASSES.keys():
            kind = _MESSAGE_CLASSES[min(supported)]
            self._subscription = Subscription(self._node, kind, self._topic, self._put, depth=1)
        elif types:
            self._feed.put(monotonic(), partial(_reject_type, min(types)))

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription:
            self._subscription.close()

    def _put(self, message: Any) -> None:
        """An image without a stamp counts as captured now."""
        stamp, data = nanoseconds(message.header), memoryview(message.data)
        age = (self._node.get_clock().now().nanoseconds - stamp) / SECOND if stamp else 0.0
        decode: Callable[[], Any]
        if isinstance(message, CompressedImage):
            decode = partial(decode_compressed_image, data, message.format)
        else:
            layout = message.encoding, message.width, message.height, message.step
            decode = partial(decode_image, data, *layout)
        self._feed.put(monotonic() - age, decode)


def _reject_type(name: str) -> NoReturn:
    raise SoftSenseError(f"its type is {name}: give a `topic` of {' or '.join(_MESSAGE_CLASSES)}")
