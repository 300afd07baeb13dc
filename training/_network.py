"""The network: a ResNet trunk that maps where a region is wrong, and a head that sums it up."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from annograde.scorers._fit_view import MARGIN

ENCODER = "timm/resnet18.a1_in1k"
_BLOCKS = (2, 2, 2)
_WIDTH = 64
_HEADS = 4
_SLACK = 1.05
_EVIDENCE = 19


class Output(NamedTuple):
    """`shortfall` is the head's estimate, and `mapped` is that of the maps or the sides alone.

    `maps` and `sides` are logits, at half the view's resolution.
    `maps` says whether the object fills the part of each cell that is inside the region, and the
    part outside it. `sides` says where the object's left, right, top and bottom lie.
    """

    shortfall: Tensor
    mapped: Tensor
    maps: Tensor
    sides: Tensor


def to_shortfall(iou: Tensor) -> Tensor:
    """The scale on which IoU is learned. It tells 0.90 from 0.95 as well as 0.45 from 0.65."""
    return torch.log(_SLACK - iou)


def to_iou(shortfall: Tensor) -> Tensor:
    return (_SLACK - shortfall.exp()).clamp(0, 1)


def _layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Block(nn.Module):
    """ResNet's basic block, with the names that its published weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = _layer(inputs, outputs, 3, stride)
        self.conv2, self.bn2 = _layer(outputs, outputs, 3)
        self.downsample = _layer(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return (change + self.downsample(x)).relu_()


class Encoder(nn.Module):
    """The first three stages of a ResNet, told about the region after its stem.

    The stem stays as it was published: learning it would take a fifth of a step's time.
    """

    def __init__(self, blocks: tuple[int, ...] = _BLOCKS) -> None:
        super().__init__()
        self.conv1, self.bn1 = _layer(3, 64, 7, 2).requires_grad_(False)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_Block(inputs, width), *(_Block(width, width) for _ in range(count - 1)))
            for inputs, width, count in zip((64, 64, 128), (64, 128, 256), blocks, strict=True)
        )

    def forward(self, colours: Tensor, hint: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        stem = functional.max_pool2d(self.bn1.eval()(self.conv1(colours)).relu_(), 3, 2, 1)
        fine = self.layer1(stem + hint)
        middle = self.layer2(fine)
        return fine, middle, self.layer3(middle)


class _Attention(nn.Module):
    """Lets each coarse cell compare itself with all others, however far away."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.split = _layer(width, 3 * width, 1)
        self.join = _layer(width, width, 1)
        self.mix = _layer(width, width, 3)

    def forward(self, x: Tensor) -> Tensor:
        count, width, rows, columns = x.shape
        parts = self.split(x).permute(0, 2, 3, 1).reshape(count, rows * columns, 3 * _HEADS, -1)
        queries, keys, values = parts.transpose(1, 2).chunk(3, dim=1)
        seen = (queries @ keys.transpose(2, 3) / (width // _HEADS) ** 0.5).softmax(-1) @ values
        seen = seen.transpose(1, 2).reshape(count, rows, columns, width).permute(0, 3, 1, 2)
        x = x + self.join(seen)
        return (x + self.mix(x)).relu_()


class _Body(nn.Module):
    """All the convolutions: the part that is quantised."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.detail = _layer(8, _WIDTH, 6, 4)
        self.hint = _layer(_WIDTH, 64, 1)
        nn.init.constant_(self.hint[1].weight, 0.2)
        self.from_coarse = _layer(256, 2 * _WIDTH, 1)
        self.context = nn.Sequential(_Attention(2 * _WIDTH), _Attention(2 * _WIDTH))
        self.from_middle = _layer(128, 2 * _WIDTH, 1)
        self.at_middle = _layer(2 * _WIDTH, _WIDTH, 3)
        self.from_fine = _layer(64, _WIDTH, 1)
        self.at_fine = _Block(_WIDTH, _WIDTH)
        self.logits = nn.Conv2d(_WIDTH, 6 * 4, 1)

    def forward(self, colours: Tensor, planes: Tensor) -> tuple[Tensor, Tensor]:
        detail = self.detail(planes).relu_()
        fine, middle, coarse = self.encoder(colours, self.hint(detail))
        coarse = self.context(self.from_coarse(coarse))
        middle = self.at_middle((self.from_middle(middle) + _doubled(coarse)).relu_())
        fine = self.at_fine((self.from_fine(fine) + detail + _doubled(middle)).relu_())
        return self.logits(fine), coarse


def _doubled(x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):
        return functional.interpolate(x, scale_factor=2.0)


class Network(nn.Module):
    """From a batch of views' planes (0 to 1) and facts to `Output`."""

    def __init__(self) -> None:
        super().__init__()
        self.body = _Body()
        self.head = nn.Sequential(
            nn.Linear(_EVIDENCE + 2 * _WIDTH, 128),
            nn.SiLU(),
            nn.Linear(128, 64),
            nn.SiLU(),
            nn.Linear(64, 2),
        )

    def forward(self, planes: Tensor, facts: Tensor) -> Output:
        colours, region, frame, likeness = planes.split([3, 1, 1, 1], dim=1)
        is_box = facts[:, 2:]
        # Beyond a few hundred pixels, one pixel more or less no longer matters.
        size = facts[:, :2].clamp(12, 360).log() - 4.5
        colours = _standardised(colours, frame)
        box, scale = is_box[..., None, None], size.mean(1)[:, None, None, None]
        told = [(2 * region - 1) * (1 - box), (2 * region - 1) * box, 1 - frame, frame * scale]
        inputs = colours, torch.cat([colours, *told, (2 * likeness - 1) * frame], dim=1)
        with torch.autocast(planes.device.type, torch.bfloat16, enabled=self.training):
            logits, coarse = self.body(
                *(x.contiguous(memory_format=torch.channels_last) for x in inputs)
            )
        logits = functional.pixel_shuffle(logits.float().contiguous(), 2)
        maps = logits[:, :2]
        votes = logits[:, 2:].clamp(-60, 60).exp()
        sides = torch.cat([votes[:, :2].sum(2), votes[:, 2:].sum(3)], dim=1).log()
        inside, outside = (functional.avg_pool2d(x, 2) for x in (region, frame - region))
        outline_iou, outline_evidence = _outline_evidence(maps.detach(), inside, outside)
        box_iou, side_evidence = box_evidence(sides.detach())
        evidence = [outline_evidence, side_evidence * is_box, size, is_box]
        changes = self.head(torch.cat([*evidence, coarse.mean((2, 3)).float()], dim=1))
        kind = torch.cat([1 - is_box, is_box], dim=1)
        mapped = (to_shortfall(torch.stack([outline_iou, box_iou], dim=1)) * kind).sum(1)
        return Output(mapped + (changes * kind).sum(1), mapped, maps, sides)


def _standardised(colours: Tensor, frame: Tensor) -> Tensor:
    """Dim and bright views alike get unit contrast, and 0 outside the frame."""
    share = frame.mean((1, 2, 3), keepdim=True) + 1e-6
    centred = (colours - (colours * frame).mean((1, 2, 3), keepdim=True) / share) * frame
    variance = (centred * centred).mean((1, 2, 3), keepdim=True) / share
    return (centred / (variance.sqrt() + 0.02)).clamp(-4, 4)


def _outline_evidence(maps: Tensor, inside: Tensor, outside: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU that the maps expect, and how much is wrong, doubtful and clearly wrong."""
    wrong = torch.cat([-maps[:, :1], maps[:, 1:]], dim=1).sigmoid()
    expected = wrong * torch.cat([inside, outside], dim=1)
    area = inside.mean((2, 3)) + 1e-4
    kinds = [expected, expected * (1 - wrong), expected * wrong * wrong, inside * outside]
    shares = torch.cat([kind.mean((2, 3)) for kind in kinds], dim=1) / area
    iou = (1 - shares[:, 0]) / (1 + shares[:, 1])
    return iou, (torch.cat([shares, area], dim=1) + 0.002).log() / 2 + 1.5


def box_evidence(sides: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU that the sides expect, and how far each should move inwards and outwards."""
    cells = sides.shape[-1]
    places = (torch.arange(cells, device=sides.device) + 0.5) / cells
    inwards = (torch.stack([places, 1 - places] * 2) - MARGIN) / (1 - 2 * MARGIN)
    chances = sides.softmax(-1)
    loose, tight = (chances * inwards.relu()).sum(-1), (chances * (-inwards).relu()).sum(-1)
    shared = (1 - loose.reshape(-1, 2, 2).sum(-1)).clamp(min=0.01)
    true = shared + tight.reshape(-1, 2, 2).sum(-1)
    overlap = shared[:, 0] * shared[:, 1]
    iou = overlap / (1 + true[:, 0] * true[:, 1] - overlap)
    return iou, (torch.cat([loose, tight], dim=1) + 0.002).log() / 2 + 2
