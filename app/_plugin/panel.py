"""The panel: figures on the whole dataset, each of which filters the grid when clicked."""

from typing import Any

from fiftyone.operators import Panel, PanelConfig, types

from annograde.connectors.fiftyone import (
    images_by,
    images_with_keyword,
    region_groups,
    regions_with,
    scored_fields,
)

from . import figures
from .job import PLUGIN, Context

_TABLES = {
    "reasons": ("Why regions are flagged", {"reason": "Reason", "regions": "Regions"}),
    "annotators": (
        "Annotators' regions",
        {
            "annotator": "Annotator",
            "regions": "Regions",
            "quality": "Mean quality",
            "flagged": "Flagged",
        },
    ),
    "keywords": (
        "Keyword agreement",
        {
            "question": "Question",
            "keyword": "Keyword",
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
        },
    ),
}
_LAYOUT = {
    "barmode": "stack",
    "bargap": 0.05,
    "hovermode": "x",
    "margin": {"l": 60, "r": 10, "t": 10, "b": 45},
    "xaxis": {"title": {"text": "Quality"}, "range": [0, 1], "fixedrange": True},
    "yaxis": {"title": {"text": "Regions"}, "fixedrange": True},
}


class QualityPanel(Panel):  # type: ignore[misc]
    @property
    def config(self) -> Any:
        return PanelConfig("quality", label="Annotation quality", icon="grading")

    def on_load(self, ctx: Context) -> None:
        groups = list(region_groups(ctx.dataset))
        keywords, taggers = figures.keyword_rows(ctx.dataset)
        ctx.panel.data.histogram = figures.histogram(groups)
        ctx.panel.state.set(
            {
                "scored": bool(groups),
                "reasons": figures.reason_rows(groups),
                "annotators": figures.annotator_rows(groups),
                "keywords": keywords,
                "taggers": taggers,
            }
        )

    on_change_dataset = on_load

    def render(self, ctx: Context) -> Any:
        panel = types.Object()
        tables = [name for name in _TABLES if ctx.panel.get_state(name)]
        buttons = panel.h_stack("buttons", gap=1, padding=1)
        buttons.btn("score", "Score", on_click=self.score, variant="contained")
        buttons.btn("refresh", "Refresh", on_click=self.on_load)
        buttons.btn("show_all", "Show all", on_click=self.show_all)
        if ctx.panel.get_state("scored"):
            buttons.btn("colour", "Colour by grade", on_click=self.colour_by_grade)
            config = {"displayModeBar": False}
            panel.plot(
                "histogram", layout=_LAYOUT, config=config, height="260px", on_click=self.show_bin
            )
        elif not tables:
            panel.message("empty", "Nothing has been scored yet.")
        for name in tables:
            title, columns = _TABLES[name]
            table = types.TableView(label=title, on_click_row=self.method_to_uri(f"show_{name}"))
            for key, label in columns.items():
                table.add_column(key, label=label)
            panel.list(name, types.Object(), view=table)
        return types.Property(panel)

    def score(self, ctx: Context) -> None:
        ctx.prompt(f"{PLUGIN}/score", on_success=self.on_load)

    def show_all(self, ctx: Context) -> None:
        ctx.ops.clear_view()

    def colour_by_grade(self, ctx: Context) -> None:
        """For this session only: the dataset's own colour scheme stays as it is."""
        colours = [{"value": v, "color": colour} for v, colour in figures.GRADE_COLOURS.items()]
        paths = [field.path for field in scored_fields(ctx.dataset).values()]
        fields = [
            {"path": p, "colorByAttribute": "ag_grade", "valueColors": colours} for p in paths
        ]
        ctx.ops.set_active_fields(paths)
        ctx.trigger("set_color_scheme", {"color_by": "value", "fields": fields})

    def show_bin(self, ctx: Context) -> None:
        ctx.ops.set_view(regions_with(ctx.dataset, bin=ctx.params["idx"]))

    def show_reasons(self, ctx: Context) -> None:
        reason = _clicked(ctx, "reasons")["reason"]
        ctx.ops.set_view(regions_with(ctx.dataset, reason=reason, flagged=True))

    def show_annotators(self, ctx: Context) -> None:
        name = _clicked(ctx, "annotators")["annotator"]
        ctx.ops.set_view(regions_with(ctx.dataset, annotator=name))

    def show_keywords(self, ctx: Context) -> None:
        row = _clicked(ctx, "keywords")
        fields = figures.keyword_fields(ctx.dataset)["annotator_fields"] or [row["question"]]
        ctx.ops.set_view(images_with_keyword(ctx.dataset, fields, row["keyword"]))

    def show_taggers(self, ctx: Context) -> None:
        ctx.ops.set_view(images_by(ctx.dataset, _clicked(ctx, "taggers")["annotator"]))


def _clicked(ctx: Context, table: str) -> figures.Row:
    row: figures.Row = ctx.panel.get_state(table)[ctx.params["row"]]
    return row
