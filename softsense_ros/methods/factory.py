"""Creates the method that a model's manifest names."""

from softsense_ros.core.method import Method
from softsense_ros.methods.aukf import AdaptiveUnscentedFilter
from softsense_ros.methods.direct import DirectNetwork
from softsense_ros.methods.joint import JointMethod
from softsense_ros.models.folder import Model


def create_method(model: Model) -> Method:
    """Return the method of `model`."""
    match model.manifest.method:
        case "joint":
            return JointMethod(model)
        case "direct":
            return DirectNetwork(model)
        case "aukf":
            return AdaptiveUnscentedFilter(model)
        case "physics":
            from softsense_ros.methods.physics.run import PhysicsMethod  # loads CasADi

            return PhysicsMethod(model)
