"""Running the checks on records alone, with the scores that a test chooses."""

from annograde._engine.estimating import estimated
from annograde._engine.settings import ScoreSettings
from annograde.checks import Evidence, Measured
from annograde.core import Annotation, Dataset, ImageRecord, Region
from annograde.scorers import Measurement


def drawn(shape, label="disc", fit=0.9, **keys):
    """A region that is to be given this `fit`."""
    return Region("r", shape, label, attributes={"fit": fit}, **keys)


def image(*regions, name="a.png", split=None, **by_annotator):
    """A record of one unnamed annotator's regions, or of each named one's."""
    work = [Annotation(who, tuple(own)) for who, own in by_annotator.items()]
    annotations = tuple(work or [Annotation(regions=regions)])
    return ImageRecord(name, annotations, size=(1000, 1000), split=split)


def evidence_of(*records, **keys):
    measured = [
        Measured(
            r, [Measurement({"fit": x.attributes["fit"]}, "too loose") for _, x in r.regions()]
        )
        for r in records
    ]
    images = [estimated(one, ScoreSettings()) for one in measured]
    return Evidence(Dataset(records), images, measured, lambda *_: [], **keys)
