"""Charts of a labelled file, in colours that read on both the light and the dark page."""

import pandas as pd
import plotly.graph_objects as go

from moderation.labelling import SCORE_BINS, Summary
from moderation.languages import name_of

_KINDS = ((False, "Not flagged", "#14a394"), (True, "Flagged", "#e5533d"))
_INK, _GRID = "#76859b", "rgba(128, 143, 165, 0.2)"
_MOST_LANGUAGES = 10


def score_histogram(summary: Summary) -> go.Figure:
    figure = _figure("Posts by chance of being offensive")
    width = 100 // SCORE_BINS
    lows = range(0, 100, width)
    for flag, name, colour in _KINDS:
        figure.add_bar(
            x=[low + width / 2 for low in lows],
            y=[summary.by_score_bin[at, flag] for at in range(SCORE_BINS)],
            customdata=[f"{low} to {low + width}%" for low in lows],
            hovertemplate="%{customdata}: %{y:,}",
            name=name,
            marker_color=colour,
        )
    return figure.update_xaxes(range=[0, 100], ticksuffix="%", showgrid=False, ticklabelstandoff=6)


def by_language(summary: Summary) -> go.Figure:
    rows = [(name_of(code), flag, count) for (code, flag), count in summary.by_language.items()]
    counts = pd.DataFrame(rows, columns=["language", "flag", "posts"]).astype({"posts": int})
    names = list(counts.groupby("language")["posts"].sum().sort_values(ascending=False).index)
    if len(names) > _MOST_LANGUAGES:
        counts.loc[counts["language"].isin(names[_MOST_LANGUAGES - 1 :]), "language"] = "All others"
        names = [*names[: _MOST_LANGUAGES - 1], "All others"]
    figure = _figure("Posts by language")
    for flag, name, colour in _KINDS:
        posts = counts[counts["flag"] == flag].groupby("language")["posts"].sum()
        figure.add_bar(
            y=names,
            x=posts.reindex(names, fill_value=0).tolist(),
            orientation="h",
            width=min(0.7, 0.2 * len(names)) or None,
            hovertemplate="%{y}: %{x:,}",
            name=name,
            marker_color=colour,
        )
    return figure.update_yaxes(autorange="reversed", showgrid=False, ticksuffix=" ")


def _figure(title: str) -> go.Figure:
    axis = {"gridcolor": _GRID, "zeroline": False, "fixedrange": True, "automargin": True}
    return go.Figure(
        layout={
            "title": {"text": title, "x": 0.03, "font": {"size": 16}},
            "template": "none",
            "barmode": "stack",
            "bargap": 0.08,
            "height": 330,
            "margin": {"l": 45, "r": 25, "t": 55, "b": 30},
            "font": {"family": "system-ui, sans-serif", "color": _INK, "size": 13},
            "paper_bgcolor": "rgba(0, 0, 0, 0)",
            "plot_bgcolor": "rgba(0, 0, 0, 0)",
            "legend": {"orientation": "h", "y": -0.14, "traceorder": "normal"},
            "xaxis": axis,
            "yaxis": axis,
        }
    )
