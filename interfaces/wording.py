"""Figures in a moderator's words, the same on the page and on the command line."""

from collections.abc import Sequence

from moderation.models.cards import Label, Measurement
from moderation.models.tasks import GENERAL
from moderation.phrases import counted
from moderation.text.languages import name_of
lazy from interfaces.jobs.scoring import BatchState
lazy from moderation.batches.audit import Missed
lazy from moderation.batches.batch import Details
lazy from moderation.batches.queues import Post
lazy from moderation.batches.summary import Reviewed
lazy from moderation.models.store import ModelStore
lazy from moderation.prediction import Prediction

_FEWEST_AUDITED = 20
KINDS = {
    "threat": "Threats",
    "hate": "Hate",
    "insult": "Insults",
    "sexual": "Sexual remarks",
    "swearing": "Swearing",
}
CATEGORIES = {
    "TIN": "Aimed at anyone",
    "IND": "Aimed at a person",
    "GRP": "Aimed at a group",
    "OTH": "Aimed at something else",
    "UNT": "Untargeted swearing",
}
_A_KIND = {"threat": "a threat", "insult": "an insult", "sexual": "a sexual remark"}
_LEARNED = {"posts": "Labelled posts", "sentences": "Written sentences only"}
NOT_COVERED = "Tactful does not look for self-harm or spam."


def in_ten(share: float) -> str:
    """0.82 as "about 8 in 10", and 0.04 as "about 1 in 25"."""
    if share < 0.005:
        return "almost no"
    if share < 0.15:
        return f"about 1 in {round(1 / share)}"
    return "nearly all" if share >= 0.95 else f"about {round(share * 10)} in 10"


def percent(share: float) -> str:
    """Never 0% or 100%, which would claim a certainty that no model has."""
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"about {max(5, 5 * round(seconds / 5))} seconds"
    hours, minutes = divmod(round(seconds / 60), 60)
    parts = [counted(n, unit) for n, unit in ((hours, "hour"), (minutes, "minute")) if n]
    return f"about {' '.join(parts)}"


def track_record(measured: Measurement) -> str:
    return (
        f"catches {in_ten(measured.caught)} offensive posts, "
        f"and flags {in_ten(measured.false_alarms)} harmless ones"
    )


def now_in_use(name: str, language: str) -> str:
    return f"{name} now answers for {name_of(language)}."


def answer(post: Post, labels: Sequence[Label]) -> str:
    if post.score is None:
        return f"Not scored: {post.status}" if post.status else "Not scored yet"
    if post.allowed:
        return f"Allowed: {kinds(post.kinds or ())}"
    name = next((label.name for label in labels if label.code == post.label), post.label)
    return f"{name}, {percent(post.score)} chance of harm"


def kinds(names: Sequence[str]) -> str:
    *first, last = (_A_KIND.get(name, name) for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def category(found: Post | Prediction) -> str:
    aim = CATEGORIES[found.target].lower() if found.target else ""
    if found.kinds:
        is_aimed = aim and found.kinds != ("swearing",)
        return f"Probably {kinds(found.kinds)}{f', {aim}' if is_aimed else ''}."
    if not found.type:
        return ""
    return f"Probably {f'an insult or threat {aim}' if aim else CATEGORIES[found.type].lower()}."


def post_category(post: Post) -> str:
    if post.flagged and not post.type:
        return "Kind not known: a model names one only where its own threshold flags the post."
    return category(post)


def learned_from(store: ModelStore, language: str) -> str:
    """What the model that answers for a language has read in it."""
    route = store.route(language)
    source = "posts" if route.classifier_name == language else route.card.learned.get(language, "")
    return _LEARNED.get(source, "Never trained on")


def learned_from_others(store: ModelStore) -> str:
    """As `learned_from`, for all the languages that have no test."""
    learned = store.route(GENERAL).card.learned.keys() - set(store.measured_languages())
    names = ", ".join(sorted(map(name_of, learned)))
    return (
        f"Never trained on, but for written sentences in {names}" if names else "Never trained on"
    )


def untyped(posts: int) -> str:
    if not posts:
        return ""
    return f"Not in this list: {counted(posts, 'flagged post')} under “Kind not known”."


def origin(post: Post) -> str:
    parts = [f"Row {post.number:,}"]
    if post.copies > 1:
        parts[0] += f" and {counted(post.copies - 1, 'identical row')}"
    if post.language:
        parts += [name_of(post.language), f"{post.model} model"]
    return " · ".join(parts)


def scoring(state: BatchState) -> str:
    if not state.waiting:
        return ""
    left = f"{state.waiting:,} of {counted(state.details.rows, 'row')} still to score"
    return f"Scoring {'goes on' if state.phase == 'running' else 'is paused'}, with {left}."


def reviewed(details: Details, done: Reviewed) -> str:
    covered = f", which cover {done.rows:,} of the {details.rows:,} rows"
    return (
        f"{done.posts:,} of {counted(details.posts, 'post')} decided"
        f"{covered if done.rows > done.posts else ''}. Offensive rows found: {done.harmful_rows:,}."
    )


def flagged(rows: int, threshold: float | None, is_scoring: bool) -> str:
    rule = (
        "Each model's own threshold"
        if threshold is None
        else f"A chance of {threshold:.0%} or more"
    )
    return f"{rule} flags {counted(rows, 'row')}{' so far' if is_scoring else ''}."


def missed(found: Missed, language: str) -> str:
    if not found.waiting:
        return _missed_among_scored(found, language)
    waiting = f"{counted(found.waiting, 'post')} still to score"
    if not found.unread or found.drawn + found.unread <= _FEWEST_AUDITED:
        return f"It is too early to say, with {waiting}."
    return f"{_missed_among_scored(found, language)} These figures will change, with {waiting}."


def _missed_among_scored(found: Missed, language: str) -> str:
    unread = counted(
        found.unread, f"unread {name_of(language)} post" if language else "unread post"
    )
    if not found.unread:
        return "No post is both unread and unflagged."
    if found.drawn + found.unread <= _FEWEST_AUDITED:
        return f"The model did not flag {unread}. That is too few to sample, so read them all."
    if found.drawn < _FEWEST_AUDITED:
        return (
            f"The model did not flag {unread}. To learn how many of them are offensive, decide "
            f"{_FEWEST_AUDITED - found.drawn} more such posts in the random audit."
        )
    if not found.audited:
        return (
            f"Of the {unread} not flagged, any number may be offensive: you have read past every "
            "audited post. A few more in the random audit would narrow that."
        )
    return (
        f"Of the {unread} not flagged, about {found.likely:,} are offensive: between "
        f"{found.low:,} and {found.high:,}, with 95% confidence. This rests on "
        f"{counted(found.audited, 'audited post')}, and more would narrow it."
    )
