import pytest

import annograde
from annograde import _plugin
from annograde.core import Ellipse
from support.fiftyone import demo_export, keywords, new_dataset, polyline, polylines
from support.plugin import loaded, names, panel, run, shown
from support.scenes import outline

GOOD, LOOSE, SPECK = outline(), outline(grow=1.35), outline(Ellipse(200, 20, 1.2, 1.2))


@pytest.fixture(scope="module")
def fo(fiftyone):
    _plugin.install()
    return fiftyone


@pytest.fixture(scope="module")
def demo(fo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOGRADE_CACHE", str(folder / "cache"))
        made = annograde.to_fiftyone(demo_export(folder), "panel's demo", workers=0)
    yield made
    made.dataset.delete()


def test_a_bars_segment_shows_its_regions_and_only_their_suggestions(fo, demo):
    dataset = demo.dataset.clone()
    dataset.set_field("polylines.polylines.ag_quality", 0.5).save()
    traces = panel(dataset, "on_load")["patch_panel_data"]["data"]["histogram"]
    assert sum(sum(trace["y"]) for trace in traces) == demo.scores.regions["quality"].count()
    mixed = [i for i in range(20) if sum(trace["y"][i] > 0 for trace in traces) > 1]
    assert mixed
    for at, trace in enumerate(traces):
        view = shown(fo, dataset, panel(dataset, "show_bin", idx=mixed[0], trace_idx=at))
        fields = [f"{name}.{name}" for name in ("polylines", "detections") if view.has_field(name)]
        ids = [i for path in fields for i in view.values(f"{path}.id", unwind=True)]
        assert len(ids) == trace["y"][mixed[0]]
        for ours in ("ag_suggested.polylines", "ag_findings.classifications"):
            assert set(view.distinct(f"{ours}.region_id")) <= set(ids)


def test_findings_are_counted_by_kind_and_a_click_shows_as_many(fo, demo):
    dataset, state = demo.dataset, loaded(demo.dataset)
    expected = dict(demo.scores.flagged_kinds)
    assert expected
    for at, row in enumerate(state["kinds"]):
        expected[row["kind"]] -= row["count"]
        assert len(shown(fo, dataset, panel(dataset, "show_kinds", state, row=at))) == row["count"]
    assert not any(expected.values())


def test_a_change_of_view_while_the_panel_loads_gives_all_of_it(demo):
    early = panel(demo.dataset, "on_change_view")["patch_panel_state"]["state"]
    assert early == loaded(demo.dataset)


def test_annotators_stand_in_the_order_of_the_table(demo):
    table = demo.scores.annotators
    rows = loaded(demo.dataset)["annotators"]
    assert [row["annotator"] for row in rows] == list(table[table["regions"] > 0]["annotator"])


def test_reasons_and_annotators_select_the_regions_that_they_count(fo, tmp_path):
    def drawn(*polygons, by):
        return [polyline(fo, polygon, annotator=by) for polygon in polygons]

    labels = [drawn(GOOD, SPECK, by="$ann"), drawn(LOOSE, by="7"), drawn(GOOD, by="$ann")]
    dataset = new_dataset(fo, tmp_path, *({"gt": polylines(fo, *each)} for each in labels))
    assert not loaded(dataset)["scored"]
    run("score", dataset)
    state = loaded(dataset)
    for table, key in (("reasons", "ag_reason"), ("annotators", "annotator")):
        assert len(state[table]) == 2
        for i, row in enumerate(state[table]):
            view = shown(fo, dataset, panel(dataset, f"show_{table}", state, row=i))
            expected = {row[key.removeprefix("ag_")]: row["regions"]}
            assert view.count_values(f"gt.polylines.{key}") == expected
    assert {"gt", "ag_suggested"} <= set(
        panel(dataset, "colour_by_grade")["set_active_fields"]["fields"]
    )

    run("clean", dataset)
    for method in ("show_bin", "show_kinds", "show_reasons", "show_annotators", "on_change_view"):
        asked = panel(dataset, method, dict(state), row=0, idx=0)
        after = asked["patch_panel_state"]["state"]
        assert "set_view" not in asked
        assert not any(after.values())


def test_the_keyword_tables_select_the_images_that_they_count(fo, tmp_path):
    answers = [
        {"ann": "round", "bob": "round", "cy": "c.t"},
        {"ann": "round,small", "bob": "round,small", "cy": ""},
        {"ann": "round,small", "bob": "Round"},
    ]
    samples = ({"look": keywords(fo, **each), "annotators": list(each)} for each in answers)
    dataset = new_dataset(fo, tmp_path, *samples)
    run("agree", dataset)
    state = loaded(dataset)

    def selections(table, key):
        for at, row in enumerate(state[table]):
            view = shown(fo, dataset, panel(dataset, f"show_{table}", state, row=at))
            assert len(view) == row["images"]
            yield row[key], sorted(names(view))

    assert dict(selections("keywords", "keyword")) == {
        "c.t": ["0.png"],
        "round": ["0.png", "2.png"],
        "round,small": ["1.png", "2.png"],
    }
    assert dict(selections("taggers", "annotator"))["cy"] == ["0.png", "1.png"]


def test_a_finding_on_the_dataset_is_listed_until_a_run_on_all_of_it_says_otherwise(fo, tmp_path):
    samples = ({"gt": polylines(fo, GOOD, label=name)} for name in ("disc", "Disc"))
    dataset = new_dataset(fo, tmp_path, *samples)
    run("score", dataset)
    dataset.set_values("gt.polylines.label", [["disc"], ["disc"]])
    run("score", dataset, view=dataset.limit(1))
    state = loaded(dataset)
    assert [row["finding"] for row in state["whole"]] == ["Two names for one class"]
    assert "merge" in panel(dataset, "show_whole", state, row=0)["notify"]["message"]
    run("score", dataset)
    assert loaded(dataset)["whole"] == []
