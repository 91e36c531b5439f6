"""The topics that a planned estimator listens to and publishes, for recording and replay."""

from collections.abc import Sequence
from pathlib import Path

from softsense_ros.models.folder import read_model
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.bags.live import live_channels
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.deploy.topic_names import within


def manifests_of(specs: Sequence[NodeSpec]) -> list[Manifest]:
    """The model of each estimator among the nodes."""
    settings = (spec.settings for spec in specs)
    return [
        read_model(Path(s.model)).manifest for s in settings if isinstance(s, EstimatorSettings)
    ]


def channel_topics(spec: NodeSpec) -> list[str]:
    """The topics of an estimator's channels, each once; none for any other node."""
    if not isinstance(spec.settings, EstimatorSettings):
        return []
    (manifest,) = manifests_of([spec])
    channels = live_channels(manifest.layout.channels, spec.settings.channels)
    return list(dict.fromkeys(_full(spec, channel.topic) for channel in channels))


def gravity_topics(spec: NodeSpec) -> list[str]:
    """The topics, apart from /tf_static, from which an estimator takes gravity."""
    gravity = spec.settings.gravity if isinstance(spec.settings, EstimatorSettings) else None
    if gravity is None or gravity.vector:
        return []
    return ["/tf", _full(spec, gravity.imu)] if gravity.imu else ["/tf"]


def _full(spec: NodeSpec, topic: str) -> str:
    return spec.remappings.get(topic, within(spec.namespace, topic))
