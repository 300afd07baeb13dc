"""Getting the encoder's weights, and making sure that they are the right ones."""

import hashlib
import io
import logging
from pathlib import Path
from typing import Any

from annograde.core import InputError, Progress, no_progress

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE_NAME = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"

_WHERE = f"{FILE_NAME} from https://huggingface.co/{REPOSITORY}"
_MEGABYTE = 1_000_000


def find_weights(folder: str | Path | None = None, progress: Progress = no_progress) -> Path:
    """The checked file: from `folder` or else from its publisher, once. Raises `InputError`."""
    if folder is None:
        path = _downloaded(progress)
        if not _is_whole(path) and not _is_whole(path := _downloaded(progress, again=True)):
            raise InputError(f"the encoder arrived damaged; put {_WHERE} in a folder for --model")
        return path
    path = Path(folder).expanduser()
    path = path if path.is_file() else path / FILE_NAME
    if not path.is_file():
        raise InputError(f"{folder} has no encoder; put {_WHERE} there")
    if not _is_whole(path):
        raise InputError(f"{path} is damaged, or another model; replace it with {_WHERE}")
    return path.resolve()


def _is_whole(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == SHA256
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error


def _downloaded(progress: Progress, *, again: bool = False) -> Path:
    """A pinned revision that is in Hugging Face's cache needs no network."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)

        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                stage = "Downloading the encoder (MB)"
                progress(stage, int(self.n) // _MEGABYTE, int(self.total) // _MEGABYTE)

    log = logging.getLogger("huggingface_hub")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        return Path(
            hf_hub_download(
                REPOSITORY,
                FILE_NAME,
                revision=REVISION,
                token=False,
                force_download=again,
                tqdm_class=Bar,
            )
        )
    except Exception as error:  # Its failures share no base class.
        raise InputError(
            f"the encoder cannot be downloaded ({type(error).__name__}); "
            f"put {_WHERE} in a folder, and name that with --model"
        ) from error
    finally:
        log.setLevel(level)
