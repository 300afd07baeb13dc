"""Tasks that Label Studio can import."""

from collections.abc import Iterable, Iterator

from annograde.core import (
    IMAGE_FIELDS,
    Annotation,
    ImageResult,
    ItemError,
    Keyword,
    Region,
    RegionResult,
    Size,
    one_line,
)

from ._authors import SIGNATURE
from ._config import Control
from ._drawing import drawn, sized
from ._fields import task_fields
from ._form import IMAGE, Form, labels_of, paths_in
from ._format import DETAILS, FORMAT_VERSION
from ._geometry import Json


def to_task(image: ImageResult, address: str, form: Form) -> Json:
    """A task that shows the image at `address`, with an annotation for each annotator.

    The regions are those of `image.record`, which must have a size. Each carries its quality as
    its score, and its annotator and reason as a note. Polygons with holes or parts become brush
    masks. A shape that could not be read is left out.

    An import fails on a user whom its server lacks, so annotators sign their results instead.
    """
    annotations = []
    for work in image.record.annotations:
        results = [
            _answer(form.questions[answer.question], sorted(answer.keywords))
            for answer in work.keyword_sets
            if answer.keywords
        ]
        results += _regions(work, image, form)
        for result in results:
            result["meta"] = result.get("meta", {}) | {SIGNATURE: work.annotator}
        annotations.append({"result": results, "ground_truth": False, "lead_time": work.seconds})
    if image.record.accepted:
        tick = _answer(form.accepts_image, [(form.accept,)])
        annotations.append({"result": [tick], "ground_truth": False})
    data = {**image.record.fields, IMAGE: address, **task_fields([image], IMAGE_FIELDS)}
    meta = {DETAILS: {"version": FORMAT_VERSION, "accept_choice": form.accept}}
    return {"data": data, "meta": meta, "annotations": annotations}


def _regions(work: Annotation, image: ImageResult, form: Form) -> Iterator[Json]:
    size = image.record.frame
    judged = {id(result.region): result for result in image.regions}
    taken: set[str] = set()
    for number, region in enumerate(work.regions if size else ()):
        # The editor merges regions that share an id, and keeps only what precedes a "#".
        name = region.id.replace("#", "-")
        name = f"{name}-{number}" if name in taken else name
        taken.add(name)
        shared = {"id": name} | _note(work.annotator, judged.get(id(region)))
        yield from (result | shared for result in _region(region, size or (0, 0), form))


def _region(region: Region, size: Size, form: Form) -> Iterator[Json]:
    """A result for the shape, and one for each answer about it."""
    try:
        tool, shape = drawn(region.shape, size)
    except ItemError:
        return
    kind = f"{tool}labels"
    results = [_result(tool, kind, {kind: labels_of(region)})]
    for name, answer in region.attributes.items():
        control = form.attributes.get(name)
        if control and control.kind == "number":
            results.append(_result(control.name, "number", {"number": answer}))
        elif control and (paths := paths_in(answer, form.accept)):
            results.append(_answer(control, paths))
    if region.accepted:
        results.append(_answer(form.accepts_region, [(form.accept,)]))
    yield from (result | sized(size) | {"value": shape | result["value"]} for result in results)


def _note(annotator: str, result: RegionResult | None) -> Json:
    notes = [f"drawn by {annotator}", *([result.reason] if result and result.reason else [])]
    scored = {"score": round(result.quality, 3)} if result and result.quality is not None else {}
    return {"meta": {"text": [": ".join(notes)]}, **scored}


def _answer(control: Control, keywords: Iterable[Keyword]) -> Json:
    paths = [[one_line(step) for step in path] for path in keywords]
    if control.kind == "taxonomy":
        return _result(control.name, control.kind, {"taxonomy": paths})
    key = "text" if control.kind == "textarea" else "choices"
    return _result(control.name, control.kind, {key: [path[-1] for path in paths]})


def _result(name: str, kind: str, value: Json) -> Json:
    return {"type": kind, "from_name": name, "to_name": IMAGE, "value": value}
