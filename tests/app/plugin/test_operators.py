import json
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

import annograde
from annograde import _plugin
from annograde.core import Ellipse
from support.command import annograde_command
from support.fiftyone import demo_export, new_dataset, polyline, polylines
from support.plugin import form, loaded, names, only, panel, run, said, shown
from support.scenes import outline
from support.web import site

GOOD, LOOSE, SPECK = outline(), outline(grow=1.35), outline(Ellipse(200, 20, 1.2, 1.2))
QUALITY = "gt.polylines.ag_quality"


@pytest.fixture(scope="module")
def fo(fiftyone):
    _plugin.install()
    return fiftyone


@pytest.fixture
def dataset(fo, tmp_path):
    speck = polyline(fo, SPECK, label="dot")
    drawn = [("a", [GOOD]), ("a", [LOOSE]), ("b", [GOOD, speck]), ("b", [GOOD])]
    return new_dataset(fo, tmp_path, *({"site": s, "gt": polylines(fo, *d)} for s, d in drawn))


def test_the_install_command_can_be_repeated_but_replaces_no_other_plugin(fo):
    done = annograde_command("plugin", "install")
    assert (done.returncode, done.stderr) == (0, "")
    uris = {operator.uri for operator in fo.operators.list_operators(builtin=False)}
    expected = ("score", "agree", "tag", "export", "import_label_studio", "clean", "quality")
    expected += ("audit", "fine", "fix", "drop", "undecide")
    assert uris == {f"annograde/{name}" for name in expected}
    shim = Path(fo.config.plugins_dir, "annograde", "__init__.py")
    ours = shim.read_text()
    shim.write_text("# Someone else's.")
    with pytest.raises(annograde.InputError, match="another plugin"):
        _plugin.install()
    shim.write_text(ours)


def test_a_saved_view_and_sidebar_filters_narrow_a_run_together(dataset):
    dataset.save_view("later", dataset.skip(1))
    asked = run("score", dataset, view_name="later", filters=only("site", "b"))
    assert [q is not None for q in dataset.values("ag_quality_min")] == [False, False, True, True]
    assert said(asked).startswith("Graded 3 regions in 2 images: 2 good, 0 check, 1 poor. Faulty")
    assert "reload_dataset" in asked


def test_in_a_grouped_dataset_only_the_slice_in_the_grid_is_scored(fo, dataset):
    grouped, group = fo.Dataset(), fo.Group()
    grouped.add_samples(
        fo.Sample(path, group=group.element(side), gt=polylines(fo, GOOD))
        for side, path in zip(("left", "right"), dataset.values("filepath"), strict=False)
    )
    run("score", grouped, group_slice="right")
    assert grouped.select_group_slices().values("ag_flagged") == [None, 0]


def test_a_delegated_run_waits_for_a_worker_and_reports_to_it(dataset):
    from fiftyone.operators.delegated import DelegatedOperationService

    run("score", dataset, request_delegation=True)
    assert not dataset.has_field("ag_quality_min")
    service = DelegatedOperationService()
    (operation,) = service.list_operations(dataset_name=dataset.name)
    service.execute_operation(operation, monitor=False)
    dataset.reload()
    assert dataset.count(QUALITY) == 5
    assert service.get(operation.id).status.label.startswith("Graded 5 regions")


def test_requests_during_a_run_cost_it_no_field_or_view(fo, dataset):
    def made():
        dataset.reload()
        return set(dataset.get_field_schema(flat=True)), dataset.list_saved_views()

    run("score", dataset)
    undisturbed = made()
    run("clean", dataset)
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(run, "score", dataset)
        while not wait([job], 0.02).done:
            dataset.reload()  # As the App's server does for each request.
    job.result()
    assert made() == undisturbed


def test_a_failure_reaches_the_app_as_a_message_and_python_as_an_error(dataset, tmp_path):
    params = {"source": str(tmp_path / "absent.json"), "name": "never"}
    asked = run("import_label_studio", dataset, params, operator_uri="as the App sends")
    assert said(asked).startswith(f"Stopped: {tmp_path}/absent.json")
    with pytest.raises(Exception, match=r"absent\.json"):
        run("import_label_studio", dataset, params)


def test_tagging_takes_only_shown_regions_that_have_a_lower_score(fo, dataset):
    with pytest.raises(Exception, match="Run 'Score regions' first"):
        run("tag", dataset)
    run("score", dataset, view=dataset.limit(3))
    asked = run("tag", dataset, {"below": 1}, filters=only("gt.polylines.label", "disc"))
    assert said(asked) == "Tagged 3 regions in 3 images as 'review'."
    assert dataset.values("gt.polylines.tags") == [[["review"]]] * 2 + [[["review"], []], [[]]]


def test_tagging_as_accepted_clears_flags_at_once(dataset):
    run("score", dataset)
    assert dataset.values("ag_flagged") == [0, 1, 1, 0]
    patches = dataset.to_patches("gt").match({"gt.label": "dot"})
    run("tag", dataset, {"below": 1, "tag": "accepted"}, view=patches)
    assert dataset.values("ag_flagged") == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("drop", "images", "crowd"),
    [
        ("image", ["3.png"], [0]),
        ("region", ["2.png", "3.png"], [0, 0]),
        ("ignore", ["2.png", "3.png"], [0, 1, 0]),
    ],
)
def test_labels_that_the_view_hides_are_rejected(dataset, tmp_path, drop, images, crowd):
    filters = only("site", "b") | only("gt.polylines.label", "disc")
    run("export", dataset, {"out": str(tmp_path / "set"), "drop": drop}, filters=filters)
    coco = json.loads((tmp_path / "set" / "annotations.json").read_text())
    assert [image["file_name"] for image in coco["images"]] == images
    assert [region["iscrowd"] for region in coco["annotations"]] == crowd
    assert [(c["id"], c["name"]) for c in coco["categories"]] == [(1, "disc"), (2, "dot")]
    assert dataset.count("gt.polylines") == 5


def test_an_export_does_not_replace_the_datasets_own_images(dataset, tmp_path):
    out = tmp_path / "set"
    run("export", dataset, {"out": str(out)})
    dataset.set_values("filepath", [str(out / "images" / name) for name in names(dataset)])
    with pytest.raises(Exception, match="holds the source"):
        run("export", dataset, {"out": str(out), "format": "yolo"})
    assert all(Path(path).exists() for path in dataset.values("filepath"))


def test_the_export_form_previews_its_counts_unless_that_takes_long(dataset, tmp_path, monkeypatch):
    from annograde._plugin import export as export_operator

    monkeypatch.setattr(export_operator, "_PREVIEW_SECONDS", 600)

    def preview(**params):
        return form("export", dataset, **params)["preview"].view.label

    assert preview().startswith("Would write 4 of 4 images")
    assert preview(min_quality=1).startswith("Would write 0 of 4 images")
    assert "cannot mark" in preview(format="yolo", drop="ignore")
    monkeypatch.setattr(export_operator, "_PREVIEW_IMAGES", 3)
    assert "Only count" in preview()
    asked = run("export", dataset, {"out": str(tmp_path / "set"), "dry_run": True})
    assert said(asked).startswith("Would write 4 of 4 images")
    assert not (tmp_path / "set").exists()


def test_annotators_are_remembered_from_the_last_run(fo, tmp_path):
    both = {"ann": polylines(fo, GOOD), "bob": polylines(fo, LOOSE)}
    dataset = new_dataset(fo, tmp_path, both)
    assert "No image has two annotators" in said(run("agree", dataset))
    run("score", dataset, {"annotator_fields": ["ann", "bob"]})
    assert form("export", dataset)["annotator_fields"].default == ["ann", "bob"]
    assert "1 of 1 region" in said(run("export", dataset, {"dry_run": True}))
    asked = run("agree", dataset, {"annotator_fields": ["ann", "bob"]})
    assert said(asked) == "Mean agreement is 0.55, over 1 image."
    state = loaded(dataset)
    assert [row["annotator"] for row in state["annotators"]] == ["bob", "ann"]
    view = shown(fo, dataset, panel(dataset, "show_annotators", state, row=0))
    assert (view.count("ann.polylines"), view.count("bob.polylines")) == (0, 1)


def test_import_then_clean(fo, dataset, tmp_path):
    source = str(demo_export(tmp_path))
    with pytest.raises(Exception, match="no dataset can be named"):
        run("import_label_studio", dataset, {"source": source, "name": dataset.name})
    asked = run("import_label_studio", dataset, {"source": source, "name": "by operator"})
    assert asked["open_dataset"] == {"dataset": "by operator"}
    made = fo.load_dataset("by operator")
    assert made.count("ag_quality_min") == len(made) > 0
    run("clean", made)
    assert not made.has_field("ag_quality_min")


def test_users_text_stays_text_in_a_report(fo, tmp_path):
    dataset = fo.Dataset()
    dataset.add_sample(fo.Sample(tmp_path / "![x](y)<b>.png", gt=polylines(fo, GOOD)))
    summary = run("score", dataset)["show_output"]["results"]["summary"]
    assert r"\!\[x\]\(y\)\<b\>\.png\: image file not found" in summary


def test_an_import_from_a_server_that_hangs_blocks_no_other_operator(
    dataset, tmp_path, monkeypatch
):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "0" * 40)
    asked, released = threading.Event(), threading.Event()

    def hang(request):
        asked.set()
        released.wait()
        return 404, {}, b""

    with site(hang) as studio, ThreadPoolExecutor(2) as threads:
        params = {"source": f"{studio.url}/projects/1", "name": "never"}
        hanging = threads.submit(run, "import_label_studio", dataset, params, operator_uri="App")
        try:
            assert asked.wait(90)
            assert said(threads.submit(run, "score", dataset).result(90)).startswith("Graded 5")
            assert not hanging.done()
        finally:
            released.set()
        assert said(hanging.result()).startswith("Stopped")


def test_an_import_without_its_images_asks_for_them_and_leaves_the_name_free(fo, dataset, tmp_path):
    (tmp_path / "sent").mkdir()
    source = demo_export(tmp_path).rename(tmp_path / "sent" / "export.json")
    (tmp_path / "kept" / "apart").mkdir(parents=True)
    images = (tmp_path / "images").rename(tmp_path / "kept" / "apart" / "photos")
    params = {"source": str(source), "name": "second try"}
    answer = said(run("import_label_studio", dataset, params, operator_uri="App"))
    assert answer.startswith("Stopped: no dataset was made")
    assert "'Image folder'" in answer
    assert "--" not in answer
    assert not fo.dataset_exists("second try")
    assert "open_dataset" in run("import_label_studio", dataset, params | {"images": str(images)})


def test_operators_act_on_the_selection_unless_told_otherwise(dataset):
    selection = {"selected": dataset.values("id")[1:3], "filters": only("site", "b")}
    offered = form("score", dataset, selection)["acts_on"]
    assert [choice.label for choice in offered.view.choices] == [
        "The 1 image that you selected",
        "The 2 images that the grid shows",
        "The whole dataset",
    ]
    for params, scored in [({}, 1), ({"acts_on": "grid"}, 2), ({"acts_on": "dataset"}, 4)]:
        run("score", dataset, params, **selection)
        assert dataset.count("ag_quality_min") == scored
    label = {"field": "gt", "sample_id": dataset.last().id}
    label["label_id"] = dataset.last().gt.polylines[0].id
    assert "1 region in 1" in said(run("tag", dataset, {"below": 1}, selected_labels=[label]))


def test_the_export_form_warns_that_it_will_replace_an_export(dataset, tmp_path):
    out = str(tmp_path / "set")
    assert "replaces" not in form("export", dataset, out=out)
    run("export", dataset, {"out": out})
    assert "replaces the export" in form("export", dataset, out=out)["replaces"].view.label
    assert "replaces" not in form("export", dataset, out="~nobody-by-this-name/set")


def test_an_audit_and_a_corrected_export_take_a_field_of_predictions(fo, dataset):
    found = fo.Detection(label="disc", bounding_box=[0.25, 0.27, 0.42, 0.45], confidence=0.9)
    dataset.set_values("model", [fo.Detections(detections=[found.copy()]) for _ in dataset])
    assert form("audit", dataset)["detections"].type.values == ["model"]
    answer = said(run("audit", dataset, {"detections": "model"}, view=dataset.skip(2)))
    assert answer.startswith("Graded 3 regions in 2 images")
    assert "could only be scored" in answer
    assert dataset.values("ag_flagged") == [None, None, 1, 0]
    assert "Only count" in form("export", dataset, fix=True)["preview"].view.label
    params = {"fix": True, "detections": "model", "dry_run": True}
    answer = said(run("export", dataset, params, view=dataset.skip(2)))
    assert answer.startswith("Would write 2 of 2 images")
    assert "could only be scored" in answer
    stopped = said(run("audit", dataset, {"model": "absent"}, operator_uri="App"))
    assert stopped.startswith("Stopped: absent has no encoder")
