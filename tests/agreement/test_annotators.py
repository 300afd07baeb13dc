import pytest

from annograde.agreement import Assignments, KeywordStudy, annotator_table
from annograde.core import Annotation, Box, Dataset, ImageRecord, ImageResult, Region, RegionResult
from support.keywords import column

SHOWN = Region("r", Box(0, 0, 9, 9))


def table_of(results):
    study = KeywordStudy(Dataset(tuple(result.record for result in results)), results)
    return annotator_table(results, Assignments(results), study, {})


def scored(annotator, *qualities, seconds=None, region=SHOWN):
    work = Annotation(annotator, (region,) * len(qualities), seconds=seconds)
    regions = (
        RegionResult(work, region, {"quality": q}, "good" if q > 0.7 else "poor", object_index=at)
        for at, q in enumerate(qualities)
    )
    return ImageResult(ImageRecord("a.png", (work,)), tuple(regions))


def test_volume_quality_flags_and_time():
    ann = [scored("ann", q, seconds=s) for q, s in ((0.6, 10), (0.8, 20), (0.8, 900), (0.6, None))]
    table = table_of([*ann, *(scored("bob", 0.5, 0.7) for _ in range(4))])
    assert table["annotator"].tolist() == ["bob", "ann"]
    row = table.iloc[1]
    assert row[["images", "regions", "seconds", "flagged_share"]].tolist() == [4, 4, 20, 0.5]
    assert row[["quality_low", "quality", "quality_high"]].tolist() == pytest.approx(
        [0.5163, 0.7, 0.8837], abs=1e-4
    )
    assert table["agreement"].isna().all()


def test_one_image_gives_no_interval_however_many_regions():
    table = table_of([scored("ann", *[0.8, 0.9] * 50)])
    assert column(table, "quality_low", "annotator") == {"ann": None}


def test_hidden_regions_are_left_out():
    hidden = Region("r", SHOWN.shape, hidden=True)
    table = table_of([scored("ann", 0.9), scored("ann", 0.1, region=hidden)])
    assert table.iloc[0][["regions", "quality"]].tolist() == [1, 0.9]


def test_no_results_give_an_empty_table():
    assert table_of([]).empty
