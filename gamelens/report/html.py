"""The interactive report: explanations packed into one page that opens from disk."""

import json
from collections.abc import Sequence
from importlib import resources

import jinja2

from gamelens.report.packing import pack_training, pack_view, width_of
from gamelens.report.views import PayoffView, Training, View
from gamelens.runs.files import to_json

MOST_CELLS_EACH, MOST_CELLS = 400_000, 1_200_000  # rows x features, for one explanation and for the page
CORE_SCRIPTS = ("data", "ranking", "state", "controls", "charts", "rings", "export")
PANEL_SCRIPTS = ("findings", "overview", "dependence", "table", "waterfall", "response", "pairs", "payoff", "training")
SCRIPTS = (*CORE_SCRIPTS, *PANEL_SCRIPTS, "page")


def report_page(
    title: str, views: Sequence[View], training: Training | None, payoffs: Sequence[PayoffView] = ()
) -> str:
    most = min(MOST_CELLS_EACH, _largest_share([len(view.rows) * width_of(view) for view in views], MOST_CELLS))
    data = {
        "title": title,
        "views": [pack_view(view, most) for view in views],
        "training": training and pack_training(training),
        "payoffs": json.loads(to_json([vars(own) for own in payoffs])),  # with null for what is not finite
    }
    page = resources.files(__package__) / "page"
    return (
        jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        .from_string((page / "report.html.j2").read_text("utf-8"))
        .render(
            title=title,
            training=training,
            data=data,
            style=(page / "report.css").read_text("utf-8"),
            script="\n".join((page / f"{name}.js").read_text("utf-8") for name in SCRIPTS),
            plotly=(resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        )
    )


def _largest_share(sizes: list[int], total: int) -> int:
    """The cap on each size that brings their sum within `total`: small ones stay whole."""
    for place, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - place) > total:
            return total // (len(sizes) - place)
        total -= size
    return max(sizes, default=0)
