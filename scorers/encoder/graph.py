"""DINOv2 as an ONNX graph, built from the publisher's weights (Oquab and others, 2023).

The graph takes patches and their position embeddings, so one graph serves pictures of any shape.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

PATCH = 14
WIDTH = 384
HEADS = 6
_RUNTIME = "com.microsoft"
# Processors without VNNI add pairs of 8-bit products in 16 bits, which 7-bit weights cannot
# overflow. So every processor gives the same answer.
_LARGEST_WEIGHT = 63

Weights = Mapping[str, NDArray[np.float32]]


def build_graph(weights: Weights, layers: Sequence[int]) -> bytes:
    """A model from `patches` (pictures, patches, 588) and `positions` (patches, 384) to tokens.

    Each of `layers`, counted from 1, gives a normalised output (pictures, 1 + patches, 384).
    Token 0 describes the whole picture.
    """
    graph = _Graph(weights)
    tokens = graph.embed()
    outputs = []
    for layer in range(max(layers)):
        tokens = graph.block(tokens, f"encoder.layer.{layer}")
        if layer + 1 in layers:
            outputs.append(graph.normalise(tokens, "layernorm"))

    def described(name: str, *shape: str | int) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    body = helper.make_graph(
        graph.nodes,
        "dinov2",
        [described("patches", "n", "p", 3 * PATCH**2), described("positions", "p", WIDTH)],
        [described(name, "n", "t", WIDTH) for name in outputs],
        graph.constants,
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(body, opset_imports=versions, ir_version=8).SerializeToString())


class _Graph:
    """Collects nodes. Each method adds some, and returns the name of their result."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        result = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name

    def pair(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def embed(self) -> str:
        kernel, bias = self.pair("embeddings.patch_embeddings.projection")
        tokens = self.node("MatMul", "patches", kernel.transpose(2, 3, 1, 0).reshape(-1, WIDTH))
        tokens = self.node("Add", self.node("Add", tokens, bias), "positions")
        first = self.weights["embeddings.cls_token"]
        first = first + self.weights["embeddings.position_embeddings"][:, :1]
        shape = self.node("Concat", self.node("Shape", "patches", end=1), np.array([1, 1]), axis=0)
        return self.node("Concat", self.node("Expand", first, shape), tokens, axis=1)

    def normalise(self, tokens: str, name: str) -> str:
        return self.node("LayerNormalization", tokens, *self.pair(name), epsilon=1e-6)

    def linear(self, tokens: str, name: str, gain: str | None = None) -> str:
        matrix, bias = self.pair(name)
        if gain:
            matrix, bias = matrix * self.weights[gain][:, None], bias * self.weights[gain]
        step = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        whole = np.rint(matrix.T / step).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", tokens, whole, step, "", bias, domain=_RUNTIME)

    def block(self, tokens: str, name: str) -> str:
        normal = self.normalise(tokens, f"{name}.norm1")
        parts = [
            self.linear(normal, f"{name}.attention.attention.{part}")
            for part in ("query", "key", "value")
        ]
        mixed = self.node("MultiHeadAttention", *parts, num_heads=HEADS, domain=_RUNTIME)
        mixed = self.linear(mixed, f"{name}.attention.output.dense", f"{name}.layer_scale1.lambda1")
        tokens = self.node("Add", tokens, mixed)
        hidden = self.linear(self.normalise(tokens, f"{name}.norm2"), f"{name}.mlp.fc1")
        hidden = self.node("Gelu", hidden, domain=_RUNTIME)
        change = self.linear(hidden, f"{name}.mlp.fc2", f"{name}.layer_scale2.lambda1")
        return self.node("Add", tokens, change)
