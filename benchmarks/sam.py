"""SAM 2.1 tiny as a scorer: prompt it with a region's box, and compare its mask with the region."""

import hashlib
import json
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from outlines import Drawn
from transformers import Sam2Model, logging

from annograde.core import (
    Area,
    Mask,
    Pixels,
    bounds_iou,
    cache_folder,
    iou,
    shape_digest,
    written_whole,
)

MODEL = "facebook/sam2.1-hiera-tiny"

_SIDE = 1024
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def sam_masks(pixels: Pixels, shapes: Sequence[Area]) -> list[Mask]:
    """SAM's mask for each shape's box. The image is encoded once."""
    height, width = pixels.shape[:2]
    # This is what Sam2Processor does, which needs torchvision.
    square = cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_LINEAR)
    image = torch.from_numpy((square / 255 - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
    boxes = np.array([shape.bounds for shape in shapes]) * _SIDE / (width, height, width, height)
    masks = []
    with torch.inference_mode():
        features = _model().get_image_embeddings(image.float())
        for box in torch.from_numpy(boxes).float():
            answer = _model()(
                image_embeddings=features, input_boxes=box[None, None], multimask_output=False
            )
            logits = cv2.resize(answer.pred_masks[0, 0, 0].float().numpy(), (width, height))
            masks.append(Mask.from_bits(logits > 0))
    return masks


def sam_cpu_seconds(pixels: Pixels, shapes: Sequence[Area]) -> float:
    """The processor time that one image takes, on one thread, with the model already loaded."""
    _model()
    start = time.process_time()
    sam_masks(pixels, shapes)
    return time.process_time() - start


def sam_scores(image: Drawn) -> dict[str, list[float]]:
    """By region id: the IoU of the shape with SAM's mask, and of their bounds. Kept on disk."""
    pixels, shapes = image.pixels(), list(image.shapes.values())
    key = hashlib.sha256(b"".join([MODEL.encode(), pixels.tobytes(), *map(shape_digest, shapes)]))
    saved: Path = cache_folder() / "benchmarks" / f"sam-{key.hexdigest()[:32]}.json"
    if not saved.exists():
        pairs = zip(shapes, sam_masks(pixels, shapes), strict=True)
        scores = [
            [iou(shape, mask), bounds_iou(shape.bounds, mask.bounds)] for shape, mask in pairs
        ]
        with written_whole(saved) as draft:
            draft.write_text(json.dumps(scores))
    return dict(zip(image.shapes, json.loads(saved.read_text()), strict=True))


@cache
def _model() -> Any:
    torch.set_num_threads(1)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return Sam2Model.from_pretrained(MODEL, dtype=torch.float32).eval()
