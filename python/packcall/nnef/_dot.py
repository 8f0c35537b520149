"""Draws a network in Graphviz's DOT language."""

from __future__ import annotations

from collections.abc import Mapping

from ._network import Network
from ._nodes import Tensor, TensorSpec
from ._text import is_inline


def to_dot(network: Network, open_specs: Mapping[str, TensorSpec]) -> str:
    """Draw a box for each node, an ellipse for each input and output, and a note for constants."""
    lines = [f"digraph {_quoted(network.name)} {{", "  node [shape=box];"]
    vertex_of: dict[Tensor, str] = {}

    def describe(tensor: Tensor) -> str:
        name = network.name_of.get(tensor, "constant")
        return f"{name}: {open_specs.get(name, tensor.spec)}"

    def vertex(label: str, shape: str = "box") -> str:
        id = f"n{len(lines)}"
        lines.append(f"  {id} [label={_quoted(label)}, shape={shape}];")
        return id

    def source(tensor: Tensor) -> str:
        if tensor not in vertex_of:
            label = str(tensor.value) if is_inline(tensor) else describe(tensor)
            vertex_of[tensor] = vertex(label, "note")
        return vertex_of[tensor]

    for tensor in network.inputs.values():
        vertex_of[tensor] = vertex(describe(tensor), "ellipse")
    for node in network.nodes:
        sources = [source(tensor) for tensor in node.inputs]
        id = vertex("\n".join([node.operator, *map(describe, node.outputs)]))
        lines.extend(f"  {each} -> {id};" for each in sources)
        for tensor in node.outputs:
            vertex_of.setdefault(tensor, id)
    for name, tensor in network.outputs.items():
        edge = f"  {source(tensor)} -> {vertex(name, 'ellipse')};"
        lines.append(edge)
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    # Graphviz reads both backslash escapes and HTML entities in a label.
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
    return '"' + "".join(each if each.isprintable() else "?" for each in text) + '"'
