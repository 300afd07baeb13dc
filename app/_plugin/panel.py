"""The panel: figures on the whole dataset, each of which filters the grid when clicked."""

from collections.abc import Iterable
from typing import Any

from fiftyone.operators import Panel, PanelConfig, types

from annograde.connectors.fiftyone import (
    FINDINGS,
    MISSING,
    SUGGESTED,
    Collection,
    dataset_findings,
    disputed_first,
    last_run_time,
    regions_with,
    scored_fields,
    view_of_images,
    view_of_kind,
)
from annograde.core import KINDS, RULINGS, ImageRecord

from . import figures
from .deciding import decide
from .job import PLUGIN, Context

_TABLES = {
    "whole": ("Findings on the dataset", {"finding": "Finding", "about": "In", "detail": "Detail"}),
    "kinds": ("Findings to review", {"finding": "Finding", "count": "Awaiting a decision"}),
    "reasons": ("Why regions are flagged", {"reason": "Reason", "regions": "Regions"}),
    "annotators": (
        "Annotators' regions",
        {
            "annotator": "Annotator",
            "regions": "Regions",
            "quality": "Mean quality",
            "flagged": "Flagged",
            "verdict": "Verdict",
        },
    ),
    "keywords": (
        "Keyword agreement",
        {
            "question": "Question",
            "keyword": "Keyword",
            "images": "Images",
            "count": "Uses",
            "positive_agreement": "Agreement",
            "alpha": "Alpha",
        },
    ),
    "taggers": (
        "Annotators' keywords",
        {
            "annotator": "Annotator",
            "images": "Images",
            "consistency": "Consistency",
            "invalid_majority": "Invalid share",
            "verdict": "Verdict",
        },
    ),
}
_OWN_COLOURS = {SUGGESTED: "#009e73", MISSING: "#cc79a7", FINDINGS: "#555555"}
_LAYOUT = {
    "barmode": "stack",
    "bargap": 0.05,
    "hovermode": "closest",
    "margin": {"l": 60, "r": 10, "t": 10, "b": 45},
    "xaxis": {"title": {"text": "Quality"}, "range": [0, 1], "fixedrange": True},
    "yaxis": {"title": {"text": "Regions"}, "fixedrange": True},
}


class QualityPanel(Panel):  # type: ignore[misc]
    @property
    def config(self) -> Any:
        return PanelConfig("quality", label="Annotation quality", icon="grading")

    def on_load(self, ctx: Context) -> None:
        dataset = ctx.dataset
        agreement, histogram = figures.keyword_agreement(dataset), figures.histogram(dataset)
        ctx.panel.data.histogram = histogram
        ctx.panel.state.set(
            {
                "run": last_run_time(dataset),
                "scored": bool(histogram),
                "whole": figures.dataset_rows(dataset),
                "annotators": figures.annotator_rows(dataset),
                "keywords": figures.keyword_rows(agreement) if agreement else [],
                "taggers": figures.tagger_rows(agreement) if agreement else [],
                **_awaiting(dataset),
            }
        )

    on_change_dataset = on_load

    def on_change_view(self, ctx: Context) -> None:
        """Catch up with runs and decisions that were made elsewhere.

        The App also calls this while the panel loads, and draws whichever answer comes last.
        """
        if ctx.panel.get_state("run") != last_run_time(ctx.dataset):
            self.on_load(ctx)
        else:
            ctx.panel.state.set(_awaiting(ctx.dataset))

    def on_change_selected(self, ctx: Context) -> None:
        """A decision ends by clearing the selection."""
        if not ctx.selected:
            self.on_change_view(ctx)

    def render(self, ctx: Context) -> Any:
        panel = types.Object()
        tables = [name for name in _TABLES if ctx.panel.get_state(name)]
        scored = ctx.panel.get_state("scored")
        buttons = panel.h_stack("buttons", gap=1, padding=1)
        buttons.btn("score", "Score", on_click=self.score, variant="contained")
        buttons.btn("audit", "Audit", on_click=self.audit, variant="contained")
        buttons.btn("refresh", "Refresh", on_click=self.on_load)
        buttons.btn("show_all", "Show all", on_click=self.show_all)
        if scored:
            buttons.btn("colour", "Colour by grade", on_click=self.colour_by_grade)
        if scored or tables:
            marks = panel.h_stack("marks", gap=1, padding=1, align_y="center")
            marks.md("Mark the selection:", name="hint")
            for ruling in RULINGS:
                marks.btn(
                    ruling,
                    ruling.title(),
                    on_click=self.decide,
                    params={"ruling": ruling},
                    variant="outlined",
                )
        else:
            panel.message("empty", "Nothing scored yet.")
        for name in _TABLES:
            if name == "reasons" and scored:
                config = {"displayModeBar": False}
                panel.plot(
                    "histogram",
                    layout=_LAYOUT,
                    config=config,
                    height="260px",
                    on_click=self.show_bin,
                )
            if name in tables:
                title, columns = _TABLES[name]
                click = self.method_to_uri(f"show_{name}")
                table = types.TableView(label=title, on_click_row=click)
                for key, label in columns.items():
                    table.add_column(key, label=label)
                panel.list(name, types.Object(), view=table)
        return types.Property(panel)

    def score(self, ctx: Context) -> None:
        ctx.prompt(f"{PLUGIN}/score", on_success=self.on_load)

    def audit(self, ctx: Context) -> None:
        ctx.prompt(f"{PLUGIN}/audit", on_success=self.on_load)

    def decide(self, ctx: Context) -> None:
        decide(ctx, ctx.params["ruling"])
        self.on_change_view(ctx)

    def show_all(self, ctx: Context) -> None:
        ctx.ops.clear_view()

    def colour_by_grade(self, ctx: Context) -> None:
        """For this session only: the dataset's own colour scheme stays as it is."""
        if not self._is_current(ctx):
            return
        colours = [{"value": v, "color": colour} for v, colour in figures.GRADE_COLOURS.items()]
        fields = [
            {"path": field.path, "colorByAttribute": "ag_grade", "valueColors": colours}
            for field in scored_fields(ctx.dataset).values()
        ]
        for ours, colour in _OWN_COLOURS.items():
            if ctx.dataset.has_field(ours.path):
                # While colours go by value, a field has one colour only if its labels share one.
                alike = [{"value": ours.kind, "color": colour}]
                fields.append({"path": ours.path, "colorByAttribute": "_cls", "valueColors": alike})
        ctx.ops.set_active_fields([field["path"] for field in fields])
        ctx.trigger("set_color_scheme", {"color_by": "value", "fields": fields})

    def show_bin(self, ctx: Context) -> None:
        if self._is_current(ctx):
            trace = ctx.params.get("trace_idx")
            grade = {} if trace is None else {"grade": list(figures.GRADE_COLOURS)[trace]}
            ctx.ops.set_view(regions_with(ctx.dataset, bin=ctx.params["idx"], **grade))

    def show_whole(self, ctx: Context) -> None:
        if self._is_current(ctx):
            found = dataset_findings(ctx.dataset)[ctx.params["row"]]
            ctx.ops.notify(f"What to do: {KINDS[found['kind']].advice}", variant="info")
            if found["images"]:
                ctx.ops.set_view(view_of_images(ctx.dataset, found["images"]))

    def show_kinds(self, ctx: Context) -> None:
        if row := self._clicked(ctx, "kinds"):
            ctx.ops.set_view(view_of_kind(ctx.dataset, row["kind"], row["field"]))

    def show_reasons(self, ctx: Context) -> None:
        if row := self._clicked(ctx, "reasons"):
            ctx.ops.set_view(regions_with(ctx.dataset, reason=row["reason"], flagged=True))

    def show_annotators(self, ctx: Context) -> None:
        if row := self._clicked(ctx, "annotators"):
            ctx.ops.set_view(regions_with(ctx.dataset, annotator=row["annotator"]))

    def show_keywords(self, ctx: Context) -> None:
        row = self._clicked(ctx, "keywords")
        if row and (result := figures.keyword_agreement(ctx.dataset)):
            _show_images(ctx, result.images_with(row["question"], row["keyword"]))

    def show_taggers(self, ctx: Context) -> None:
        row = self._clicked(ctx, "taggers")
        if row and (result := figures.keyword_agreement(ctx.dataset)):
            records, name = result.dataset.images, row["annotator"]
            _show_images(ctx, [r for r in records if name in {a.annotator for a in r.annotations}])

    def _is_current(self, ctx: Context) -> bool:
        """Whether the figures are still the last run's. If not, they are loaded again."""
        outdated = ctx.panel.get_state("run") not in (None, last_run_time(ctx.dataset))
        if outdated:
            self.on_load(ctx)
        return not outdated

    def _clicked(self, ctx: Context, table: str) -> figures.Row | None:
        return ctx.panel.get_state(table)[ctx.params["row"]] if self._is_current(ctx) else None


def _awaiting(dataset: Collection) -> dict[str, list[figures.Row]]:
    """The tables that a decision changes."""
    return {"kinds": figures.kind_rows(dataset), "reasons": figures.reason_rows(dataset)}


def _show_images(ctx: Context, records: Iterable[ImageRecord]) -> None:
    ctx.ops.set_view(disputed_first(ctx.dataset, [record.origin.id for record in records]))
