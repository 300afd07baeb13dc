"""From trained weights to the 8-bit ONNX file that the package ships."""

import copy
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from annograde.scorers._fit_view import View

from ._network import Network, to_iou
from ._pictures import Picture
from ._samples import Mix, samples

_EXAMPLES = 200
_QUANTISED = ("Conv", "Add", "Relu", "MaxPool", "Resize")


class _Shipped(nn.Module):
    """One view in; the log-odds of its IoU as an outline, and the chances of where it lies out."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        # ONNX Runtime's quick 8-bit convolution takes channels in fours.
        stem, one_more = self.network.body.encoder.conv1, nn.ZeroPad3d((0, 0, 0, 0, 0, 1))
        stem.weight = nn.Parameter(one_more(stem.weight))
        self.network.body.encoder.conv1 = nn.Sequential(one_more, stem)

    def forward(self, planes: Tensor, facts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output = self.network(planes[None].float() / 255, facts[None])
        iou = to_iou((output.shortfall + output.mapped) / 2).clamp(0.01, 0.99)
        return (iou / (1 - iou)).log(), output.maps[0].sigmoid(), output.sides[0].softmax(-1)


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, views: Sequence[View]) -> None:
        self._inputs = ({"planes": view.planes, "facts": view.facts} for view in views)

    def get_next(self) -> dict[str, object] | None:
        return next(self._inputs, None)


def export(network: Network, pictures: Sequence[Picture], path: Path) -> None:
    """Write the network, with the range of each activation measured on samples of `pictures`."""
    stream = samples(np.random.default_rng(0), pictures, Mix())
    views = [sample.view for sample in islice(stream, 0, 4 * _EXAMPLES, 4)]
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder) / "exact.onnx"
        torch.onnx.export(
            _Shipped(network).cpu().eval(),
            (torch.from_numpy(views[0].planes), torch.from_numpy(views[0].facts)),
            exact,
            input_names=["planes", "facts"],
            output_names=["log_odds", "maps", "sides"],
            opset_version=17,
            dynamo=False,
        )
        quantization.quant_pre_process(exact, exact, skip_symbolic_shape=True)
        nodes = onnx.load(exact).graph.node
        quantization.quantize_static(
            exact,
            path,
            _Examples(views),
            nodes_to_quantize=[
                node.name for node in nodes if "/body/" in node.name and node.op_type in _QUANTISED
            ],
            per_channel=True,
            # With 8-bit weights, x86 processors without VNNI overflow their 16-bit sums.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            # Each view's extremes are averaged, so that one odd view does not coarsen all.
            extra_options={"CalibMovingAverage": True},
        )
