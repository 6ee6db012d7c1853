"""An upload and the verdict on its model, in the same words on the page and the command line."""

from collections import Counter

from interfaces.wording import track_record
from moderation.phrases import counted, listed
lazy from training.corpora.dataset import Dataset
lazy from training.retrain.outcome import Outcome
lazy from training.retrain.retention import Check, Group

_HEADLINES = {
    "better": "Better than the model that was in use",
    "too close": "Too close to tell whether it beats the model that was in use",
    "worse": "Worse than the model in use",
    "no comparison": "Trained, but too few of these posts are new to compare it fairly",
    "not learned": "The model did not learn from these labels",
    "reversed": "The labels look reversed, or these posts are too one-sided to learn from",
    "forgets": "It would get everyday talk or plain abuse wrong",
}
_NEXT_STEPS = {
    "too close": "Label more posts, above all of the kinds that the model in use gets wrong.",
    "worse": "Check the labels that are worth a second look, and label more posts.",
    "no comparison": "Add at least 20 posts that no model has learned from, of both kinds.",
    "not learned": "Check that you chose the right columns, and label more posts.",
    "reversed": "Check which label means offensive. If that is right, add ordinary posts of both "
    "kinds to these hard ones.",
    "forgets": "Add ordinary harmless posts and plainly offensive ones to your labels.",
}
_GROUPS: dict[Group, str] = {
    "everyday": "everyday sentences",
    "abuse": "abusive ones",
    "threat": "threats",
}
_MOST_QUOTED = 3


def dataset_lines(dataset: Dataset) -> list[str]:
    lines = []
    for number, label in enumerate(dataset.labels):
        typed = ", ".join(repr(one) for one, to in dataset.mapping.items() if to == number)
        lines.append(f"{label.name}: {counted(dataset.count(number), 'post')}, labelled {typed}.")
    if dataset.merged:
        names = listed([label.name for label in dataset.merged])
        lines.append(f"Too few posts are labelled {names} for a class, so they count as offensive.")
    return lines + [f"Left out {counted(n, 'row')} {why}." for why, n in dataset.left_out.items()]


def headline(outcome: Outcome) -> str:
    return _HEADLINES[outcome.verdict.finding]


def verdict_lines(outcome: Outcome, threshold: float | None = None) -> list[str]:
    verdict = outcome.verdict
    measured = verdict.new if threshold is None else outcome.at(threshold)
    lines = [f"The new model {track_record(measured)}."]
    if verdict.old:
        lines.append(f"The {outcome.replaces} model {track_record(verdict.old)}.")
    else:
        lines.append("These figures may flatter it, as a model it rests on may know these posts.")
    if threshold is None:  # The check was made at the model's own.
        lines += check_lines(outcome.check)
    (_, half), (_, whole) = outcome.learning_curve[-2:]
    if verdict.accepted:
        lines.append(
            "More labels would probably help: the second half of these still did."
            if whole - half > 0.01
            else "Half of these labels did about as well, so it would take many more to gain much."
        )
    if outcome.tuning_won is not None:
        lines.append(
            "Fine-tuning beat the quick method on held-out posts, so it is part of this model."
            if outcome.tuning_won
            else "Fine-tuning did not beat the quick method on held-out posts, so it is left out."
        )
    if better := outcome.better_start:
        used = outcome.card.parent and outcome.card.parent.name == better
        lines.append(
            f"It starts from {better}, which did clearly better than english."
            if used
            else f"Starting from {better} does clearly better on these posts."
        )
    return lines if verdict.accepted else [*lines, _NEXT_STEPS[verdict.finding]]


def check_lines(check: Check) -> list[str]:
    if not check.judged:
        return []
    lost = Counter(one.group for one in check.lost)
    counts = [
        f"{lost[g]} of {check.judged[g]} {name}" for g, name in _GROUPS.items() if check.judged[g]
    ]
    lines = [f"Of our own test sentences, it would now get wrong: {', '.join(counts)}."]
    for harmful, verb in ((False, "flag"), (True, "let through")):
        if texts := [one.text for one in check.lost if one.harmful == harmful][:_MOST_QUOTED]:
            lines.append(f"It would {verb}: {' '.join(f'“{text}”' for text in texts)}")
    return lines


def verdict_figures(outcome: Outcome, threshold: float | None = None) -> str:
    verdict = outcome.verdict
    if threshold is not None:
        return f"Macro-F1 {outcome.at(threshold).macro_f1}, flagging from {threshold:.0%}."
    compared = f", against {verdict.old.macro_f1}: a gain of {verdict.gain}" if verdict.old else ""
    return (
        f"Macro-F1 {verdict.new.macro_f1}{compared}. Intervals are 95%, on "
        f"{counted(verdict.new.rows, 'post')}, each judged by a model that had not seen it."
    )
