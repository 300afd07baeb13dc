import numpy as np
import pytest

import annograde
from annograde.core import Ellipse, Mask, Window, rasterise
from support.command import annograde_command
from support.fiftyone import keywords, new_dataset, polyline, polylines
from support.scenes import OBJECT, SIZE, outline

GOOD, LOOSE, SPECK = outline(), outline(grow=1.35), outline(Ellipse(200, 20, 1.2, 1.2))
QUALITY = "gt.polylines.ag_quality"
WORST, FLAGGED = "annograde: worst regions in gt", "annograde: flagged images"


@pytest.fixture
def fo(fiftyone):
    return fiftyone


@pytest.fixture
def dataset(fo, tmp_path):
    """A good image, a loose one, one with a good outline and a speck, and an unlabelled one."""
    drawn = [(GOOD,), (LOOSE,), (GOOD, SPECK)]
    return new_dataset(fo, tmp_path, *({"gt": polylines(fo, *each)} for each in drawn), {})


def push(source, meanwhile=lambda: None, **options):
    """Score and push, calling `meanwhile` once the labels have been read."""

    def progress(stage, done, total):
        if (stage, done) == ("Scoring", total):
            meanwhile()

    return annograde.score(source, push=True, workers=0, progress=progress, **options)


def state(dataset):
    """All that FiftyOne stores, less the times of change."""
    dataset.reload()
    samples = list(dataset._sample_collection.find({}, {"last_modified_at": False}))
    schema = list(dataset.get_field_schema(flat=True))
    listed = dataset.list_indexes(), dataset.list_saved_views(), dataset.list_runs()
    return samples, schema, listed, dataset.app_config.to_dict()


def names(view):
    return [path[-5:] for path in view.values("filepath")]


def test_scores_are_declared_described_indexed_and_grouped(dataset):
    held = dataset.first()
    result = push(dataset)
    assert (result.pushed.written, result.pushed.unchanged, result.pushed.notes) == (3, 1, ())
    assert dataset.values(QUALITY, unwind=True) == list(result.regions["quality"])
    assert dataset.values("ag_flagged") == [0, 1, 1, None]
    assert held.ag_quality_min == held.gt.polylines[0].ag_quality
    assert "overlap" in dataset.get_field(QUALITY).description
    assert {QUALITY, "ag_quality_min"} <= set(dataset.list_indexes())
    (group,) = (group for group in dataset.app_config.sidebar_groups if group.name == "annograde")
    assert {QUALITY, "ag_quality_min", "ag_flagged"} <= set(group.paths)
    assert dataset.get_run_info("annograde").config.format == 2
    assert not dataset.has_field("ag_agreement")


def test_a_rerun_gives_the_same_scores_and_writes_only_what_changed(fo, dataset):
    first = push(dataset)
    times = dataset.values("last_modified_at")
    second = push(dataset)
    assert second.regions.equals(first.regions)
    assert (second.pushed.written, dataset.values("last_modified_at")) == (0, times)
    sample = dataset[dataset.values("id")[1]]
    sample.gt.polylines[0].points = polyline(fo, GOOD).points
    sample.save()
    assert push(dataset).pushed.written == 1
    label = sample.gt.polylines[0]
    assert (label.ag_grade, label.get_attribute_value("ag_reason", None)) == ("good", None)


def test_clean_restores_the_dataset_and_spares_the_users_own(fo, dataset):
    dataset.set_values("ag_notes", list("abcd"))
    dataset.create_index("ag_notes")
    dataset.save_view("annograde: mine", dataset.limit(1))
    before, lasting = state(dataset), fo.core.odm.DatasetDocument.objects(persistent=True).count
    datasets = lasting()
    push(dataset)
    push(dataset, scorers="proposal")
    assert state(dataset) != before
    report = annograde.clean(dataset)
    assert (report.written, report.unchanged) == (3, 1)
    assert state(dataset) == before
    assert lasting() == datasets
    assert annograde.clean(dataset).written == 0


def test_clean_keeps_a_sidebar_and_copies_that_the_user_made(fo, dataset):
    dataset.app_config.sidebar_groups = fo.DatasetAppConfig.default_sidebar_groups(dataset)
    dataset.save()
    sidebar = dataset.app_config.to_dict()
    push(dataset)
    annograde.clean(dataset)
    assert dataset.app_config.to_dict() == sidebar
    push(dataset)
    dataset.clone_sample_field("ag_quality_min", "last_month")
    dataset.rename_sample_field("gt", "truth")
    dataset.delete_run("annograde")
    annograde.clean(dataset)
    assert not [path for path in dataset.get_field_schema(flat=True) if "ag_" in path]
    assert (dataset.count("last_month"), dataset.list_saved_views()) == (3, [])


def test_a_label_deleted_meanwhile_passes_its_score_to_no_other(dataset):
    first, second = dataset.values("gt.polylines.id")[2]
    result = push(dataset, lambda: dataset.delete_labels(ids=[first]))
    expected = result.regions.set_index("region_id")["quality"][second]
    assert dataset.values(QUALITY)[2] == [expected]
    assert dataset.values("gt.polylines.id")[2] == [second]
    assert dataset.values("ag_quality_min")[2] is None
    assert result.pushed.notes[0].startswith("1 image changed during the run")


def test_edits_meanwhile_are_kept_and_a_moved_label_loses_its_score(fo, dataset):
    push(dataset)
    good, loose, both, _ = dataset
    moved = polyline(fo, outline(shift=3)).points

    def edit():
        dataset.delete_samples(good.id)
        loose.gt = None
        loose.save()
        both.gt.polylines[0].points = moved
        both.gt.polylines.reverse()
        both.save()

    result = push(dataset, edit)
    assert result.problems == ()
    assert dataset.values(QUALITY) == [None, [result.regions["quality"][3], None], None]
    assert np.array_equal(dataset.values("gt.polylines.points")[1][1], moved)


def test_an_edit_just_before_the_write_is_noticed(dataset, monkeypatch):
    from annograde.connectors.fiftyone import _write

    first, _ = dataset.values("gt.polylines.id")[2]
    fetch = _write.fetch_samples

    def fetch_then_lose_a_label(*arguments):
        samples = fetch(*arguments)
        dataset.delete_labels(ids=[first])
        return samples

    monkeypatch.setattr(_write, "fetch_samples", fetch_then_lose_a_label)
    result = push(dataset)
    assert dataset.values(QUALITY)[2] == [result.regions["quality"][3]]
    assert (result.pushed.written, result.problems) == (3, ())


def test_a_replaced_single_label_does_not_get_the_old_score(fo, tmp_path):
    dataset = new_dataset(fo, tmp_path, {"gt": polyline(fo, GOOD)}, {"gt": polyline(fo, GOOD)})
    push(dataset, lambda: dataset.limit(1).set_values("gt", [polyline(fo, SPECK)]))
    assert dataset.values("gt.ag_grade") == [None, "good"]


def test_labels_that_share_an_id_keep_their_own_scores(fo, tmp_path):
    good = polyline(fo, GOOD)
    speck = polyline(fo, SPECK, id=good.id)
    fields = {"gt": polylines(fo, good, speck, good), "copy": polylines(fo, speck)}
    dataset = new_dataset(fo, tmp_path, fields)
    result = push(dataset)
    assert dataset.values(QUALITY) == [list(result.regions["quality"][:3])]
    assert dataset.values("gt.polylines.ag_reason")[0][::2] == [None, "duplicate"]
    assert dataset.values("copy.polylines.ag_grade") == [["poor"]]
    assert "unique label ids" in result.pushed.notes[0]


def test_a_view_that_hides_labels_spoils_neither_them_nor_the_images_figures(fo, dataset):
    shown = dataset.values("gt.polylines.id")[2][0]
    view = dataset.select_labels(ids=[shown])
    assert list(push(view).regions["region_id"]) == [shown]
    assert dataset.values("gt.polylines.ag_grade") == [[None], [None], ["good", None], None]
    lowest = dataset.values("ag_quality_min")[2]
    push(dataset)
    assert lowest == dataset.values("ag_quality_min")[2] == dataset.values(QUALITY)[2][1]
    assert push(view).pushed.written == 0


def test_scoring_patches_writes_to_the_source_and_refreshes_them(dataset):
    patches = dataset.to_patches("gt").skip(1).limit(1)
    push(patches)
    assert patches.values("gt.ag_quality") == dataset.values(QUALITY)[1] != [None]
    assert dataset.count(QUALITY) == 1


def test_saved_views_are_worst_first_and_fresh_after_each_run(fo, dataset):
    def check(expected):
        for name, path in ((WORST, "gt.ag_quality"), (FLAGGED, "ag_quality_min")):
            view = dataset.load_saved_view(name)
            assert sorted(names(view)) == expected
            assert view.values(path) == sorted(view.values(path))

    push(dataset)
    check(["1.png", "2.png"])
    dataset.limit(2).set_values("gt", [polylines(fo, LOOSE), polylines(fo, GOOD)])
    push(dataset.limit(2))
    check(["0.png", "2.png"])


def test_our_own_view_can_be_scored_and_follows_a_renamed_field(fo, dataset):
    push(dataset)
    dataset.skip(1).limit(1).set_values("gt", [polylines(fo, GOOD)])
    view = dataset.load_saved_view(WORST)
    push(view)
    assert names(view) == names(dataset.load_saved_view(WORST)) == ["2.png"]
    dataset.rename_sample_field("gt", "truth")
    assert push(dataset).pushed.notes == ()
    titles = ("worst regions", "malformed", "misplaced")
    assert set(dataset.list_saved_views()) == {
        FLAGGED,
        *(f"annograde: {t} in truth" for t in titles),
    }
    assert dataset.distinct("ag_findings.classifications.field") == ["truth"]


def test_unsaved_changes_to_the_dataset_survive_a_push(dataset):
    dataset.info["owner"] = "me"
    push(dataset)
    assert dataset.info == {"owner": "me"}


def test_tagging_a_label_accepted_clears_its_flag(dataset):
    push(dataset)
    dataset.load_saved_view(WORST).match({"gt.ag_reason": "speck"}).tag_labels("accepted")
    assert names(dataset.load_saved_view(WORST)) == ["1.png"]
    assert names(dataset.load_saved_view(FLAGGED)) == ["1.png"]
    push(dataset)
    assert dataset.values("ag_flagged") == [0, 1, 0, None]


def test_a_peers_mask_is_suggested_as_an_outline():
    from annograde.connectors.fiftyone._geometry import outline_of

    label = outline_of(Mask.from_bits(np.pad(np.ones((40, 60)), 20)), (100, 80))
    assert sorted(label["points"][0]) == [[0.2, 0.25], [0.2, 0.75], [0.8, 0.25], [0.8, 0.75]]


def test_a_flagged_region_gets_a_suggestion_until_it_is_mended(fo, dataset):
    (loose,) = push(dataset).images[1].regions
    sample = dataset[dataset.values("id")[1]]
    (suggestion,) = sample.ag_suggested.polylines
    assert suggestion.region_id == sample.gt.polylines[0].id
    beside = dataset.load_saved_view(WORST).match({"gt.ag_reason": {"$ne": "speck"}})
    assert beside.values("ag_suggested.polylines.id") == [[suggestion.id]]
    meant = loose.suggestion.parts[0][0]
    assert np.multiply(suggestion.points[0], SIZE) == pytest.approx(meant)
    sample.gt = polylines(fo, GOOD)
    sample.save()
    push(dataset)
    assert dataset.values("ag_suggested")[:2] == [None, None]


def test_a_segmentation_is_scored_in_a_derived_field_that_keeps_its_tags(fo, tmp_path):
    mask = rasterise(OBJECT, Window(0, 0, *SIZE)).astype(np.uint8)
    mask[5:7, 190:192] = 2
    dataset = new_dataset(fo, tmp_path, {"seg": fo.Segmentation(mask=mask)})
    before = state(dataset)
    push(dataset)
    speck, disc = dataset.first().ag_regions_seg.detections
    assert (speck.label, speck.ag_grade, disc.label, disc.ag_grade) == ("2", "poor", "1", "good")
    dataset.load_saved_view("annograde: worst regions in seg").tag_labels("accepted")
    push(dataset)
    assert dataset.values("ag_flagged") == [0]
    assert push(dataset).pushed.written == 0
    only_disc = dataset.filter_labels("ag_regions_seg", fo.ViewField("label") == "1")
    assert list(push(only_disc).regions["label"]) == ["1"]
    assert list(push(dataset.select_fields("seg")).regions["label"]) == ["2", "1"]
    annograde.clean(dataset)
    assert state(dataset) == before


def test_locked_or_clashing_fields_are_refused_before_anything_is_written(dataset):
    field = dataset.get_field("gt")
    field.read_only = True
    field.save()
    with pytest.raises(annograde.InputError, match="read-only"):
        push(dataset)
    field.read_only = False
    field.save()
    dataset.set_values("ag_flagged", list("abcd"))
    before = state(dataset)
    with pytest.raises(annograde.InputError, match="its own field 'ag_flagged'"):
        push(dataset)
    assert state(dataset) == before


def test_agreement_and_consensus_are_pushed_without_erasing_scores(fo, tmp_path):
    answers = [
        {"ann": "cat", "bob": "cat", "cy": "cat"},
        {"ann": "dog", "bob": "dog", "cy": "cat"},
        {"ann": "cat", "bob": "cat", "cy": "cat"},
    ]
    gt = polylines(fo, GOOD, annotator="ann")
    dataset = new_dataset(
        fo, tmp_path, *({"pet": keywords(fo, **each), "gt": gt.copy()} for each in answers)
    )
    push(dataset, fields="gt")
    annograde.agree(dataset, fields="pet", push=True)
    assert dataset.values("ag_agreement") == pytest.approx([1, 1 / 3, 1], abs=1e-5)
    assert dataset.values("ag_invalid_share")[1] > 0
    consensus = dataset.values("ag_consensus_pet.classifications.label")
    assert consensus == [["cat"], ["dog"], ["cat"]]
    assert dataset.count(QUALITY) == dataset.count("ag_quality_min") == 3
    assert names(dataset.load_saved_view("annograde: most disputed images"))[0] == "1.png"
    without_cy = dataset.filter_labels("pet", fo.ViewField("annotator") != "cy")
    assert annograde.agree(without_cy, fields="pet", push=True).pushed.written == 0


def test_the_commands_score_past_a_missing_image_and_clean_up(dataset, tmp_path):
    dataset.persistent = True
    (tmp_path / "0.png").unlink()
    before = state(dataset)
    done = annograde_command("score", f"fiftyone:{dataset.name}", "--push", "--workers", 0)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith("0.png: image file not found")
    dataset.reload()
    assert dataset.count(QUALITY) == 3
    assert annograde_command("clean", f"fiftyone:{dataset.name}").returncode == 0
    assert state(dataset) == before
