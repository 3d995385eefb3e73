"""Where a node's parameters come from, and which unknown ones are mistakes."""

import difflib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError
from rclpy.node import Node
from rclpy.parameter import Parameter

LAUNCH_ARGUMENTS = "SIAMHSFT_LAUNCH_ARGUMENTS"  # JSON, from track.launch.py
ALIKE, ONE_SLIP = 0.8, 0.94  # difflib's ratio; the second is one letter in a long name


def apply_launch_arguments(node: Node) -> None:
    """They beat every file, and whatever a parent launch file sets."""
    arguments = json.loads(os.environ.get(LAUNCH_ARGUMENTS, "{}"))
    if "use_sim_time" in arguments:  # which the node has declared already
        try:
            wanted = TypeAdapter(bool).validate_python(arguments.pop("use_sim_time"))
        except ValidationError:
            raise ValueError("use_sim_time must be true or false") from None
        node.set_parameters([Parameter("use_sim_time", value=wanted)])
    node._parameter_overrides.update({name: Parameter(name, value=value) for name, value in arguments.items()})


def refuse_misspelt_parameters(node: Node) -> None:
    """Only those that were meant for this node: what comes through a wildcard may be another's."""
    declared = list(node.get_parameters_by_prefix(""))
    if not (unknown := sorted(node._parameter_overrides.keys() - declared)):
        return
    addressed = set(_addressed_by_name(node.get_name()))
    # A launch file's SetParameter reaches every node as -p, just as if it had been typed for this one.
    typed = [] if LAUNCH_ARGUMENTS in os.environ else [rule.partition(":=")[0] for rule in _options("-p", "--param")]
    for name in unknown:
        likely = difflib.get_close_matches(name, declared, 1, ALIKE)
        hint = f"; did you mean {likely[0]!r}?" if likely else ""
        if likely and (name in addressed or name in typed and difflib.get_close_matches(name, declared, 1, ONE_SLIP)):
            raise ValueError(f"unknown parameter {name!r}{hint}")
        node.get_logger().warning(f"Ignoring the unknown parameter {name!r}{hint}")


def _options(*flags: str) -> list[str]:
    return [value for flag, value in pairwise(sys.argv) if flag in flags]


def _addressed_by_name(node_name: str) -> Iterator[str]:
    for file in _options("--params-file"):
        with suppress(OSError, yaml.YAMLError):  # ROS has read it, and its parser is the judge
            yield from _names_under(node_name, yaml.load(Path(file).read_bytes(), yaml.BaseLoader))


def _names_under(node_name: str, tree: Any) -> Iterator[str]:
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key.rpartition("/")[2] == node_name and "ros__parameters" in branch:
            yield from branch["ros__parameters"]
        else:
            yield from _names_under(node_name, branch)
