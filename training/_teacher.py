"""SAM 2.1 as a teacher: it tightens rough masks, and outlines objects that nobody labelled."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import Sam2Model

from annograde.core import Area, Bits, Bounds, Mask, Window, rasterise

from ._pictures import Picture

TEACHER = "facebook/sam2.1-hiera-tiny"
_INPUT_SIDE = 1024
_PROMPT_SPACING_PIXELS = 36
_PROMPTS_AT_ONCE = 128
_LEAST_PIXELS = 250
_MOST_PROPOSALS = 64


class Teacher:
    def __init__(self, device: torch.device, name: str = TEACHER) -> None:
        self._device = device
        self._model = Sam2Model.from_pretrained(name, dtype=torch.float32).to(device).eval()

    @torch.inference_mode()
    def teach(self, picture: Picture, *, rough: bool) -> tuple[list[Area], list[Area]]:
        """The picture's masks, redrawn if `rough`, and the other objects in it."""
        rows, columns = picture.pixels.shape[:2]
        frame = Window(0, 0, columns, rows)
        given = torch.from_numpy(np.stack([rasterise(mask, frame) for mask in picture.masks]))
        given = given.to(self._device)
        scale = torch.tensor([_INPUT_SIDE / columns, _INPUT_SIDE / rows], device=self._device)
        with torch.autocast(self._device.type, torch.bfloat16):
            features = self._model.get_image_embeddings(self._prepared(picture))
        if rough:
            boxes = torch.tensor([mask.bounds for mask in picture.masks], device=self._device)
            logits, _ = self._ask(features, input_boxes=(boxes * scale.repeat(2))[None])
            given = _closest(_resized(logits, frame) > 0, given)
        found = self._everything(features, frame, scale)
        new = _distinct(found, given)[:_MOST_PROPOSALS]
        return (
            [_compact(_cleaned(bits) if rough else bits) for bits in given.cpu().numpy()],
            [_compact(_cleaned(bits)) for bits in found[new].cpu().numpy()],
        )

    def _prepared(self, picture: Picture) -> Tensor:
        image = torch.tensor(picture.pixels, device=self._device).permute(2, 0, 1)[None] / 255
        image = functional.interpolate(image, (_INPUT_SIDE, _INPUT_SIDE), mode="bilinear")
        mean, deviation = image.new_tensor([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])
        return (image - mean[:, None, None]) / deviation[:, None, None]

    def _ask(self, features: list[Tensor], **prompts: Tensor) -> tuple[Tensor, Tensor]:
        """Three masks for each prompt, as logits, with the teacher's confidence in each."""
        with torch.autocast(self._device.type, torch.bfloat16):
            answer = self._model(image_embeddings=features, multimask_output=True, **prompts)
        return answer.pred_masks[0], answer.iou_scores[0].float()

    def _everything(self, features: list[Tensor], frame: Window, scale: Tensor) -> Tensor:
        """The sure and sharp masks that a grid of clicks gives, best first."""
        step = _PROMPT_SPACING_PIXELS
        axes = [torch.arange(step / 2, side, step) for side in (frame.columns, frame.rows)]
        clicks = torch.cartesian_prod(*axes).to(self._device) * scale
        masks, scores = [], []
        for part in clicks.split(_PROMPTS_AT_ONCE):
            logits, confidence = self._ask(features, input_points=part[None, :, None])
            logits, confidence = logits.flatten(0, 1), confidence.flatten()
            sharpness = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
            keep = (confidence > 0.7) & (sharpness > 0.85)
            masks.append(logits[keep])
            scores.append((confidence + sharpness)[keep])
        ranked = torch.cat(masks)[torch.cat(scores).argsort(descending=True)]
        bits = _resized(ranked[:, None], frame)[:, 0] > 0
        areas = bits.sum((1, 2))
        return bits[(areas >= _LEAST_PIXELS) & (areas < 0.9 * frame.rows * frame.columns)]


def _resized(logits: Tensor, frame: Window) -> Tensor:
    return functional.interpolate(logits.float(), (frame.rows, frame.columns), mode="bilinear")


def _closest(candidates: Tensor, given: Tensor) -> Tensor:
    """Of each mask's candidates, the one most like it. A mask with none alike is dropped."""
    ious = (candidates & given[:, None]).sum((2, 3)) / (candidates | given[:, None]).sum((2, 3))
    best, which = ious.max(dim=1)
    # People are right about an object's extent, so what lies deep inside their outline stays.
    core = functional.max_pool2d((~given).float(), 13, 1, 6) == 0
    return (candidates[torch.arange(len(given), device=given.device), which] | core)[best > 0.7]


def _distinct(found: Tensor, given: Tensor) -> list[int]:
    """The positions of those masks that repeat no given one and no earlier one."""
    cells = torch.cat([given, found])[:, ::2, ::2].flatten(1).float()
    shared = cells @ cells.T
    alike = (shared > 0.7 * (shared.diag() + shared.diag()[:, None] - shared)).cpu().numpy()
    kept = list(range(len(given)))
    for index in range(len(given), len(cells)):
        if not alike[index, kept].any():
            kept.append(index)
    return [index - len(given) for index in kept[len(given) :]]


def _cleaned(bits: Bits) -> Bits:
    """Without the stray specks and pinholes that a person would not draw."""
    cleaned = bits.astype(np.uint8)
    rings = cv2.findContours(cleaned, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(ring, oriented=True) for ring in rings]
    largest = max(map(abs, areas))
    for ring, area in zip(rings, areas, strict=True):
        is_hole = area > 0
        if abs(area) < (0.01 if is_hole else 0.04) * largest:
            cv2.fillPoly(cleaned, [ring], (int(is_hole),))
    return cleaned.view(bool)


def _compact(bits: Bits) -> Mask:
    left, top, columns, rows = cv2.boundingRect(bits.view(np.uint8))
    extent = Bounds(left, top, left + columns, top + rows)
    return Mask.from_bits(bits[top : top + rows, left : left + columns], extent)
