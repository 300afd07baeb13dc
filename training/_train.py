"""The losses and the training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from annograde.core import written_whole

from ._feed import Batch, Feed
from ._network import Network, Output, to_shortfall

_WARM_UP_STEPS = 200
_CHECKPOINT_STEPS = 500


@dataclass(frozen=True)
class Schedule:
    """`fresh` samples are made for each step. The encoder learns at a share of `rate`."""

    steps: int = 11_000
    batch: int = 32
    fresh: int = 16
    rate: float = 1.2e-3
    encoder_share: float = 0.3
    decay: float = 0.05


def losses(output: Output, batch: Batch) -> Tensor:
    """The losses of the maps, the box's sides and the IoU."""
    region, frame = batch.planes[:, 3:4], batch.planes[:, 4:5]
    shared = torch.minimum(region, batch.truth)
    cells = functional.avg_pool2d(torch.cat([region, frame - region], 1), 2)
    filled = functional.avg_pool2d(torch.cat([shared, batch.truth - shared], 1), 2)
    entropy = (cells * functional.softplus(output.maps) - filled * output.maps).mean((1, 2, 3))
    is_box = batch.facts[:, 2]
    # As in IoU, an error counts against the area. A blunder's large error must not drown the rest.
    maps = torch.log(entropy / ((cells[:, 0] + filled[:, 1]).mean((1, 2)) + 0.03) + 0.1)
    count = output.sides.shape[-1]
    places = (batch.sides * count - 0.5).clamp(0, count - 1)[..., None]
    wanted = (1 - (torch.arange(count, device=places.device) - places).abs()).relu()
    sides = -(wanted * output.sides.log_softmax(-1)).sum(-1).mean(-1)
    iou = functional.smooth_l1_loss(output.shortfall, to_shortfall(batch.iou), beta=1.0)
    return torch.stack([(maps * (1 - 0.6 * is_box)).mean(), 0.4 * (sides * is_box).mean(), iou])


def train(network: Network, feed: Feed, schedule: Schedule, checkpoint: Path) -> None:
    """Train in place, going on from `checkpoint` if it exists."""
    device = next(network.parameters()).device
    optimiser = _optimiser(network, schedule, device)
    rates = [group["lr"] for group in optimiser.param_groups]
    peaks = [float(rate) for rate in rates]
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        rates, done = [group["lr"] for group in optimiser.param_groups], saved["steps"]
    totals = torch.zeros(3, device=device)

    def learn() -> None:
        batch = feed.batch(schedule.batch)
        parts = losses(network(batch.planes, batch.facts), batch)
        optimiser.zero_grad()
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        totals.add_(parts.detach())

    network.train()
    feed.refresh(64 * schedule.batch)
    for rate in rates:
        rate.zero_()
    run = _recorded(learn) if device.type == "cuda" else learn
    for step in range(done + 1, schedule.steps + 1):
        share = min(step / _WARM_UP_STEPS, (1 + math.cos(math.pi * step / schedule.steps)) / 2)
        for rate, peak in zip(rates, peaks, strict=True):
            rate.fill_(peak * share)
        feed.refresh(schedule.fresh)
        run()
        if step % _CHECKPOINT_STEPS == 0 or step == schedule.steps:
            print(
                f"step {step}: losses {(totals / (step - done)).cpu().numpy().round(3)}", flush=True
            )
            totals.zero_()
            done = step
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            with written_whole(checkpoint) as file:
                torch.save(state | {"steps": step}, file)
    network.eval()


def _optimiser(network: Network, schedule: Schedule, device: torch.device) -> torch.optim.AdamW:
    groups = [
        {
            "params": [
                weights
                for name, weights in network.named_parameters()
                if (".encoder." in name, weights.ndim > 1) == (pretrained, decays)
            ],
            "lr": torch.tensor(schedule.rate * share, device=device),
            "weight_decay": schedule.decay * decays,
        }
        for pretrained, share in ((True, schedule.encoder_share), (False, 1.0))
        for decays in (True, False)
    ]
    return torch.optim.AdamW(
        groups, betas=(0.9, 0.98), fused=True, capturable=device.type == "cuda"
    )


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """The step as one CUDA graph, since launching its kernels one by one takes longer than they."""
    torch.backends.cudnn.benchmark = True
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        step()
    replay: Callable[[], None] = graph.replay
    return replay
