"""What training found, in words: each output's errors, and how much each sensor matters."""

from softsense_ros.core.channels import get_score_key, parse_name
from softsense_ros.models.manifest import Manifest

_BETTER = 0.9  # a model must have this share of a baseline's error, or less
_POOR = 15.0  # % of the range


def summary(manifest: Manifest) -> str:
    """Several lines for a person to read."""
    width = max(map(len, [*manifest.outputs, *manifest.sensors, "output"])) + 2
    lines = [
        "Errors on held-out time, in % of each output's range there:",
        f"  {'output':{width}}{'model':>8}{'linear fit':>12}{'constant':>10}{'RMS error':>12}",
    ]
    for name in manifest.outputs:
        if errors := _errors(manifest, name):
            rms = manifest.validation[parse_name(name).with_word("rmse")]
            lines.append(
                f"  {name:{width}}{errors[0]:8.1f}{errors[1]:12.1f}{errors[2]:10.1f}{rms:12.3g}"
            )
    weighed = {name: s.importance for name, s in manifest.sensors.items() if s.importance}
    if weighed:
        lines.append("Without one sensor, the error is multiplied by:")
        ranked = sorted(weighed.items(), key=lambda pair: -pair[1])
        lines += [f"  {name:{width}}{factor:8.2f}" for name, factor in ranked]
    return "\n".join([*lines, *warnings(manifest)])


def warnings(manifest: Manifest) -> list[str]:
    """One for each output that the model has not learned well."""
    found = []
    for name in manifest.outputs:
        if not (errors := _errors(manifest, name)):
            continue
        model, linear, constant = errors
        if model > _BETTER * constant:
            found.append(
                f"Warning: for {name}, the model is no better than a constant. The readings may "
                "not show it, or they change too much between recordings. Do not rely on it."
            )
        elif model > linear:
            found.append(
                f"Warning: for {name}, the model is no better than a linear fit while all sensors "
                "are sound. More data, or more varied data, should help."
            )
        elif model > _POOR:
            found.append(
                f"Warning: for {name}, the model is poor: it errs by {model:.0f} % of the range. "
                "More data or another sensor should help."
            )
    return found


def _errors(manifest: Manifest, name: str) -> list[float]:
    prefix = get_score_key(name, manifest.outputs)
    keys = [f"{prefix}{kind}_nrmse" for kind in ("", "_linear", "_constant")]
    return [manifest.validation[k] for k in keys] if set(keys) <= set(manifest.validation) else []
