"""Rebuild the network behind `fit` from folders of COCO masks, on a GPU if there is one."""

import argparse
import os
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from annograde.core import AnnogradeError, written_whole

from ._export import export
from ._feed import Feed
from ._network import ENCODER, Network
from ._pictures import Picture, read_lessons, read_pictures, write_lessons
from ._restore import restore
from ._samples import Mix
from ._train import Schedule, train

_RESTORING_SAMPLES = 256


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    add = parser.add_argument
    add("masks", type=Path, help="a folder of sources, each with truth.json and images/")
    add("--work", type=Path, required=True, help="for fit.onnx, and to go on after a stop")
    add("--steps", type=int, default=Schedule.steps)
    add("--batch", type=int, default=Schedule.batch)
    add("--rate", type=float, default=Schedule.rate, help="the highest learning rate")
    add("--hard", type=float, default=Mix.hard, help="the share of crowded or occluded scenes")
    add("--start", type=Path, help="a fit.onnx to go on from, in place of the encoder's weights")
    add("--workers", type=int, default=(os.cpu_count() or 1) - 1, help="to make samples")
    add("--rough", nargs="*", default=["coco_polygons"], help="sources that SAM should redraw")
    add("--no-teacher", action="store_true", help="use only the given masks, and no SAM")
    add("--encoder", type=Path, help=f"the weights of {ENCODER}, in place of a download")
    return parser.parse_args()


def _teach(pictures: list[Picture], rough: list[str], device: torch.device) -> None:
    from ._teacher import Teacher  # transformers takes long to import, and only this needs it.

    teacher = Teacher(device)
    for done, picture in enumerate(pictures, 1):
        picture.masks, picture.proposals = teacher.teach(picture, rough=picture.source in rough)
        print(f"taught {done} of {len(pictures)} images", end="\r", flush=True)


def _rebuild(options: argparse.Namespace) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    pictures = read_pictures(options.masks)
    if not options.no_teacher:
        lessons = options.work / "teacher.json"
        if not lessons.exists():
            _teach(pictures, options.rough, device)
            write_lessons(pictures, lessons)
        read_lessons(pictures, lessons)
    torch.seed()  # A run that goes on from a checkpoint must not see the same samples again.
    feed = Feed(pictures, Mix(hard=options.hard), device, options.workers)
    network = Network().to(device, memory_format=torch.channels_last)
    if options.start:
        feed.refresh(_RESTORING_SAMPLES)
        restore(network, options.start, feed.batch(_RESTORING_SAMPLES))
    else:
        encoder = network.body.encoder
        weights = load_file(options.encoder or hf_hub_download(ENCODER, "model.safetensors"))
        encoder.load_state_dict({name: weights[name] for name in encoder.state_dict()})
    schedule = Schedule(options.steps, options.batch, rate=options.rate)
    train(network, feed, schedule, options.work / "checkpoint.pt")
    with written_whole(options.work / "fit.onnx") as draft:
        export(network, pictures, draft)
    print(f"wrote {options.work / 'fit.onnx'}")


if __name__ == "__main__":
    try:
        _rebuild(_options())
    except AnnogradeError as error:
        raise SystemExit(str(error)) from error
