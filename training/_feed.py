"""Batches: samples made by worker processes, kept on the device, and varied at each use."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset

from annograde.scorers._fit_view import SIDE

from ._pictures import Picture
from ._samples import Mix, samples

_CHUNK = 16
_POOL = 8192


class Batch(NamedTuple):
    planes: Tensor
    facts: Tensor
    truth: Tensor
    iou: Tensor
    sides: Tensor


class _Chunks(IterableDataset[tuple[Tensor, Tensor]]):
    def __init__(self, pictures: Sequence[Picture], mix: Mix) -> None:
        self._pictures, self._mix = pictures, mix

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        cv2.setNumThreads(0)
        stream = samples(np.random.default_rng(torch.initial_seed()), self._pictures, self._mix)
        while True:
            planes, numbers = zip(*(s.record() for s in islice(stream, _CHUNK)), strict=True)
            yield torch.from_numpy(np.stack(planes)), torch.tensor(numbers, dtype=torch.float32)


class Feed:
    """A pool of the latest samples. Each is used more than once, since making one takes time."""

    def __init__(
        self, pictures: Sequence[Picture], mix: Mix, device: torch.device, workers: int
    ) -> None:
        loader = DataLoader(
            _Chunks(pictures, mix),
            None,
            num_workers=workers,
            pin_memory=device.type == "cuda",
            multiprocessing_context="fork" if workers else None,  # They share the pictures.
        )
        self._chunks = iter(loader)
        self._planes = torch.zeros(_POOL, 7, SIDE, SIDE, dtype=torch.uint8, device=device)
        self._numbers = torch.zeros(_POOL, 8, device=device)
        self._filled = torch.zeros((), device=device)
        self._added = 0

    def refresh(self, count: int) -> None:
        """Put at least `count` new samples in the place of the oldest."""
        for planes, numbers in islice(self._chunks, -(-count // _CHUNK)):
            start = self._added % len(self._planes)
            self._planes[start : start + _CHUNK].copy_(planes, non_blocking=True)
            self._numbers[start : start + _CHUNK].copy_(numbers, non_blocking=True)
            self._added += _CHUNK
        self._filled.fill_(min(self._added, len(self._planes)))

    def batch(self, count: int) -> Batch:
        """Random samples, mirrored and recoloured. Nothing here waits for the device."""
        chosen = (torch.rand(count, device=self._filled.device) * (self._filled - 0.5)).long()
        planes = self._planes[chosen]
        facts, iou, sides = self._numbers[chosen].split([3, 1, 4], 1)
        for chance, axis in ((0.5, 0), (0.15, 1)):
            flip = _uniform(iou, 0, 1) < chance
            planes = torch.where(flip[..., None, None], planes.flip(3 - axis), planes)
            pair = sides[:, 2 * axis : 2 * axis + 2]
            pair.copy_(torch.where(flip, 1 - pair.flip(1), pair))
        swap = _uniform(iou, 0, 1) < 0.2
        planes = torch.where(swap[..., None, None], planes.transpose(2, 3), planes)
        sides = torch.where(swap, sides.roll(2, 1), sides)
        facts = torch.where(swap, torch.cat([facts[:, :2].flip(1), facts[:, 2:]], 1), facts)
        colours, masks, truth = (planes / 255).split([3, 3, 1], dim=1)
        return Batch(torch.cat([_recoloured(colours), masks], 1), facts, truth, iou[:, 0], sides)


def _uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """A number for each sample, shaped to multiply `like`."""
    shape = (len(like), channels, *[1] * (like.ndim - 2))
    return torch.rand(shape, device=like.device) * (high - low) + low


def _recoloured(colours: Tensor) -> Tensor:
    def sometimes(chance: float, channels: int = 1) -> Tensor:
        return _uniform(colours, 0, 1, channels) * (_uniform(colours, 0, 1) < chance)

    colours = torch.lerp(colours, colours.roll(1, 1), sometimes(0.25))
    saturation = _uniform(colours, 0.5, 1.3) * (sometimes(0.15) == 0)
    colours = torch.lerp(colours.mean(1, keepdim=True), colours, saturation)
    colours = colours.clamp(1e-3, 1) ** _uniform(colours, -0.5, 0.5).exp()
    colours = torch.where(sometimes(0.06) > 0, 1 - colours, colours)
    soft = functional.avg_pool2d(colours, 3, 1, 1, count_include_pad=False)
    colours = torch.lerp(colours, soft, sometimes(0.3) - sometimes(0.2))
    gain = (
        _uniform(colours, 0.7, 1.25) * (1 - 0.7 * sometimes(0.15)) * (1 - 0.2 * sometimes(0.4, 3))
    )
    return (colours * gain + torch.randn_like(colours) * 0.03 * sometimes(0.3)).clamp(0, 1)
