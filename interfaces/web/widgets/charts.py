"""Charts, in colours that read on both the light and the dark page."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from interfaces import wording
from moderation.batches.summary import SCORE_BINS, Summary
from moderation.scoring.decision import is_flagged
from moderation.text.languages import name_of
from training.retrain.outcome import Outcome
from training.retrain.thorough import Loss

TEAL, RED = "#14a394", "#e5533d"
_KINDS = ((False, "Not flagged", TEAL), (True, "Flagged", RED))
_INK, _GRID = "#7b8aa0", "rgba(128, 143, 165, 0.2)"
_MOST_LANGUAGES = 10
_MOST_POINTS = 300


def score_histogram(summary: Summary) -> go.Figure:
    figure = blank_figure("Posts by chance of being offensive")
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
    return figure.update_xaxes(range=[0, 100], ticksuffix="%", showgrid=False)


def by_kind(summary: Summary) -> go.Figure:
    figure = blank_figure("Posts by kind of harm")
    for flag, name, colour in ((True, "Flagged", RED), (False, "Allowed", TEAL)):
        if any(posts := [summary.by_kind[kind, flag] for kind in wording.KINDS]):
            figure.add_bar(
                y=list(wording.KINDS.values()),
                x=posts,
                orientation="h",
                width=0.7,
                hovertemplate="%{y}: %{x:,}",
                name=name,
                marker_color=colour,
            )
    return figure.update_yaxes(autorange="reversed", showgrid=False).update_layout(showlegend=True)


def by_language(summary: Summary) -> go.Figure:
    rows = [(name_of(code), flag, count) for (code, flag), count in summary.by_language.items()]
    counts = pd.DataFrame(rows, columns=["language", "flag", "posts"]).astype({"posts": int})
    names = list(counts.groupby("language")["posts"].sum().sort_values(ascending=False).index)
    if len(names) > _MOST_LANGUAGES:
        counts.loc[counts["language"].isin(names[_MOST_LANGUAGES - 1 :]), "language"] = "All others"
        names = [*names[: _MOST_LANGUAGES - 1], "All others"]
    figure = blank_figure("Posts by language")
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
    return figure.update_yaxes(autorange="reversed", showgrid=False)


def trade_off(outcome: Outcome, threshold: float) -> go.Figure:
    """The precision and recall curve, with a mark at the threshold."""
    rows = outcome.dataset.typical
    harmful, scores = outcome.dataset.classes[rows] > 0, outcome.held_out.scores[rows]
    figure = blank_figure("Catching more means more false alarms")
    for thresholds, mode, (_, _, colour) in zip(
        (np.arange(1, 100) / 100, np.array([threshold])), ("lines", "markers"), _KINDS, strict=True
    ):
        thresholds = thresholds[thresholds <= scores.max()]
        flagged = is_flagged(scores, thresholds[:, None])
        hits = (flagged & harmful).sum(1)
        figure.add_scatter(
            x=(hits / harmful.sum()).tolist(),
            y=(hits / flagged.sum(1)).tolist(),
            customdata=thresholds.tolist(),
            hovertemplate="From %{customdata:.0%}: catches %{x:.0%}, %{y:.0%} right<extra></extra>",
            mode=mode,
            marker={"color": colour, "size": 13},
        )
    shares = {"range": [0, 1.03], "tickformat": ".0%"}
    figure.update_xaxes(title="Offensive posts caught", **shares)
    return figure.update_yaxes(title="Flags that are right", **shares).update_layout(
        showlegend=False
    )


def learning_curve(outcome: Outcome) -> go.Figure:
    figure = blank_figure("Would more labels help?")
    posts, scores = zip(*outcome.learning_curve, strict=True)
    figure.add_scatter(
        x=posts,
        y=scores,
        hovertemplate="%{x:,} posts: %{y:.2f}<extra></extra>",
        marker={"color": TEAL, "size": 9},
    )
    figure.update_xaxes(title="Posts learned from", rangemode="tozero")
    return figure.update_yaxes(
        title="Macro-F1", range=[min(scores) - 0.08, min(max(scores) + 0.08, 1.01)]
    )


def loss_curve(losses: Sequence[Loss]) -> go.Figure:
    figure = blank_figure("Mistakes while fine-tuning: lower is better")
    names = "On posts it learns from", "On posts held out"
    for (held_out, _, colour), name in zip(_KINDS, names, strict=True):
        points = [loss for loss in losses if loss.held_out == held_out]
        values = pd.Series([loss.value for loss in points], dtype=float)
        every = 1 + len(points) // _MOST_POINTS
        # One batch's loss is mostly noise.
        values = values if held_out else values.ewm(span=max(10, 5 * every)).mean()
        figure.add_scatter(
            x=[loss.epoch for loss in points[::every]],
            y=values[::every].tolist(),
            mode="lines+markers" if held_out else "lines",
            hovertemplate="%{y:.3f}<extra></extra>",
            marker={"color": colour, "size": 9},
            name=name,
        )
    figure.update_xaxes(title="Passes over your posts", rangemode="tozero")
    return figure.update_yaxes(title="Loss", rangemode="tozero").update_layout(legend_y=-0.3)


def blank_figure(title: str) -> go.Figure:
    axis = {"gridcolor": _GRID, "zeroline": False, "fixedrange": True, "automargin": True}
    axis |= {"title": {"standoff": 10, "font": {"size": 13}}, "ticklabelstandoff": 6}
    return go.Figure(
        layout={
            "title": {"text": title, "x": 0.03, "font": {"size": 16}},
            "template": "none",
            "barmode": "stack",
            "bargap": 0.08,
            "height": 330,
            "margin": {"l": 70, "r": 30, "t": 55, "b": 60},
            "font": {"family": "system-ui, sans-serif", "color": _INK, "size": 13},
            "paper_bgcolor": "rgba(0, 0, 0, 0)",
            "plot_bgcolor": "rgba(0, 0, 0, 0)",
            "legend": {"orientation": "h", "y": -0.14, "traceorder": "normal"},
            "xaxis": axis,
            "yaxis": axis,
        }
    )
