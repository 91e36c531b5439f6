"""Write api.md from the docstrings of the names that `softsense_ros` exports.

python docs/make_api.py
"""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import softsense_ros as ss
from softsense_ros.core.estimate import Aids, ChannelReport, VarianceBudget
from softsense_ros.training.options import TrainingOptions

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# Python reference

<!-- make_api.py writes this page from the docstrings. -->

After `import softsense_ros as ss`, each name below is `ss.NAME`, unless its section names another
module. [Any robot](any-robot.md) shows them in use.

A recording that you pass may be a file's path, a `Recording`, a dict of columns or a DataFrame. A
model may be a `Model` or its folder. A shape such as (rows, axes) is that of a NumPy array.
"""
SUBJECTS = [
    *(ss.read, ss.train, ss.evaluate, ss.calibrate, ss.refine, ss.plot),
    *(ss.Estimator, ss.Estimate, ss.Estimates, ss.Health, ss.Recording, ss.Model),
    *(ss.SoftSenseError, ChannelReport, VarianceBudget, Aids, TrainingOptions),
]


def call(function: ast.FunctionDef) -> str:
    """How it is called, without the annotations."""
    decorators = set(map(ast.unparse, function.decorator_list))
    if decorators & {"property", "cached_property"}:
        return function.name
    function.args.args = [each for each in function.args.args if each.arg not in ("self", "cls")]
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"{function.name}({ast.unparse(function.args)})"


def members(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, str]]:
    """Each method and field, with its docstring."""
    for node, after in pairwise([*body, None]):
        described = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
        text = after.value.value if described else ""
        match node:
            case ast.FunctionDef(name="__init__"):
                yield (
                    call(node).replace("__init__", owner),
                    ast.get_docstring(node) or "Create one.",
                )
                fields = members(node.body, owner)
                yield from ((name.removeprefix("self."), text) for name, text in fields if text)
            case ast.FunctionDef():
                yield call(node), ast.get_docstring(node) or ""
            case ast.AnnAssign(target=target) | ast.Assign(targets=[target]):
                yield ast.unparse(target), text


def section(subject: object) -> str:
    (node,) = ast.parse(inspect.getsource(subject)).body
    parts = [f"## {node.name}"]
    if node.name not in ss.__all__:
        parts.append(f"It is in `{subject.__module__}`.")
    if isinstance(node, ast.FunctionDef):
        return "\n\n".join([*parts, f"```text\nss.{call(node)}\n```", ast.get_docstring(node)])
    parts.append(ast.get_docstring(node))
    public = [pair for pair in members(node.body, node.name) if not pair[0].startswith("_")]
    if rows := [f"| `{name}` | {' '.join(text.split())} |" for name, text in public if text]:
        parts.append("\n".join(["| Member | Meaning |", "|---|---|", *rows]))
    if others := [f"`{name}`" for name, text in public if not text]:
        parts.append(f"It {'also ' if rows else ''}has {', '.join(others)}.")
    return "\n\n".join(parts)


def reference() -> str:
    """The whole page."""
    return "\n".join([INTRODUCTION, *(section(subject) + "\n" for subject in SUBJECTS)])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
