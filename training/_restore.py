"""From an exported ONNX file back to a network that can go on learning."""

import re
from itertools import pairwise
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from ._feed import Batch
from ._network import Network


def restore(network: Network, path: Path, batch: Batch) -> None:
    """Give the network the file's weights, which keep their rounding to 8 bits.

    The export folded each normalisation into its convolution. They are parted again, by the
    statistics of `batch`.
    """
    graph = onnx.load(path).graph
    stored = {one.name: torch.tensor(numpy_helper.to_array(one)) for one in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in stored:
            levels, step = (stored[name] for name in node.input[:2])
            stored[node.output[0]] = levels * step.reshape(-1, *[1] * (levels.ndim - 1))
    norms = {a: b for a, b in pairwise(network.modules()) if isinstance(b, nn.BatchNorm2d)}
    with torch.no_grad():
        for node in graph.node:
            if node.op_type in ("Conv", "Gemm"):
                layer = _module(network, node.name)
                weight, bias = (stored[name] for name in node.input[1:])
                if norm := norms.get(layer):
                    # Filters of one length all learn at one pace.
                    norm.weight.copy_(weight.flatten(1).norm(dim=1) + 1e-6)
                    weight = weight / norm.weight[:, None, None, None]
                # The exported stem has a fourth channel, which is empty.
                layer.weight.copy_(weight[:, : layer.weight.shape[1]])
                (norm or layer).bias.copy_(bias)
        hooks = [norm.register_forward_pre_hook(_part) for norm in norms.values()]
        network.eval()(batch.planes, batch.facts)
        for hook in hooks:
            hook.remove()


def _module(network: Network, node: str) -> nn.Module:
    """The module behind a node such as `/network/body/encoder/layer1/layer1.0/conv1/Conv`."""
    path = re.sub(r"/([^/]+)/\1\.", r"/\1/", node.replace("/conv1/conv1.1/", "/conv1/"))
    return network.get_submodule(".".join(path.split("/")[2:-1]))


def _part(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
    """Give a normalisation the statistics of its input, and leave its output as it is."""
    variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)
    norm.bias.add_(norm.weight * mean)
    norm.weight.mul_((variance + norm.eps).sqrt())
