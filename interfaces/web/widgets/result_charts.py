"""The charts of the Results tab. Each is None until something that it shows has been run."""

from collections import defaultdict
from collections.abc import Sequence

import plotly.graph_objects as go

from interfaces.web.widgets.charts import RED, TEAL, blank_figure
from moderation.models.cards import Measurement
from moderation.text.languages import name_of
from training.papers.results import Published, Result

_VARIANTS = {"transfer": ("From English", TEAL), "scratch": ("From scratch", RED)}
_DASHES = ("solid", "dot", "dash")


def winners(pairs: Sequence[tuple[Published, Measurement]]) -> go.Figure | None:
    if not pairs:
        return None
    names = [theirs.variant for theirs, _ in pairs]
    ours = [measured.macro_f1 for _, measured in pairs]
    figure = blank_figure("The shipped models beside the winners")
    figure.add_scatter(
        y=names,
        x=[one.value for one in ours],
        error_x={
            "array": [one.high - one.value for one in ours],
            "arrayminus": [one.value - one.low for one in ours],
        },
        name="Tactful, with its 95% interval",
        mode="markers",
        marker={"color": TEAL, "size": 11},
        hovertemplate="%{x:.3f}<extra></extra>",
    )
    figure.add_scatter(
        y=names,
        x=[theirs.macro_f1 for theirs, _ in pairs],
        customdata=[theirs.source for theirs, _ in pairs],
        name="Published",
        mode="markers",
        marker={"color": RED, "size": 10, "symbol": "diamond"},
        hovertemplate="%{x:.3f}: %{customdata}<extra></extra>",
    )
    figure.update_yaxes(autorange="reversed").update_xaxes(title="Macro-F1")
    return figure.update_layout(height=400, legend_y=-0.22)


def bengali_heat_map(results: Sequence[Result]) -> go.Figure | None:
    done = [r for r in results if (r.language, r.variant) == ("bn", "transfer") and r.method]
    if not done:
        return None
    counts, classes = done[0].counts, (done[0].classes or "").split()
    figure = blank_figure(f"Bengali: {done[0].encoder}, from English")
    figure.add_heatmap(
        z=(counts / counts.sum(1, keepdims=True)).tolist(),
        x=classes,
        y=classes,
        text=counts.tolist(),
        texttemplate="%{text}",
        hovertemplate="%{z:.0%} of %{y} posts were called %{x}<extra></extra>",
        colorscale=["#e0f5f1", TEAL],
        showscale=False,
    )
    return figure.update_xaxes(title="Called").update_yaxes(title="Label", autorange="reversed")


def progress(results: Sequence[Result]) -> go.Figure | None:
    curves = defaultdict(list)
    for one in results:
        if one.method:
            curves[one.language, f"{one.encoder}, {one.method}", one.variant].append(one)
    if not curves:
        return None
    codes, models = (sorted({key[at] for key in curves}) for at in (0, 1))
    figure = blank_figure("Macro-F1 by the number of training rows")
    figure.set_subplots(1, len(codes), shared_yaxes=True, subplot_titles=list(map(name_of, codes)))
    named = set()
    for (code, model, variant), points in curves.items():
        title, colour = _VARIANTS[variant]
        name = f"{title}: {model}"
        figure.add_scatter(
            x=[one.train_rows for one in points],
            y=[one.macro_f1 for one in points],
            name=name,
            legendgroup=name,
            showlegend=name not in named,
            line={"color": colour, "dash": _DASHES[models.index(model) % len(_DASHES)]},
            hovertemplate="%{x:,} rows: %{y:.3f}<extra></extra>",
            row=1,
            col=codes.index(code) + 1,
        )
        named.add(name)
    axis = figure.layout.yaxis
    style = {"gridcolor": axis.gridcolor, "zeroline": False, "fixedrange": True}
    return figure.update_xaxes(style).update_yaxes(style).update_layout(height=400, margin_t=85)
