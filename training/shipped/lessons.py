"""What a row teaches. Corpora disagree on harm, so a row teaches only what its labels say.

DynaHate calls an insult "not hate", for example, so its rows have no say in the flag.
"""

from collections.abc import Mapping

from moderation.models.tasks import KIND_TASKS, TARGET, TYPE, Task
from moderation.prediction import KINDS, Kind
from training.corpora.public import Post
from training.corpora.written import Written
from training.shipped.schemes import AGGRESSION, HATE_OR_OFFENCE, OFFENCE, TOXICITY

# By task: a class or the probability of each, and the weight of its loss.
type Lesson = dict[Task, tuple[int | tuple[float, ...], float]]

# Hate and toxicity are not what OLID calls offence, so these languages have a head of their own.
_OWN_TASKS = {"es": TOXICITY.task, "hi": HATE_OR_OFFENCE.task}
_TARGETS = {"person": "IND", "group": "GRP", "other": "OTH"}
JIGSAW_COLUMNS: dict[Kind, str] = {
    "threat": "threat", "hate": "identity_hate", "insult": "insult", "swearing": "obscene",
}  # fmt: skip
_KIND_WEIGHT = 0.3
# That a harmless post has no kind follows from the flag, so it counts for little.
_NO_KIND_WEIGHT = 0.05
# Macro-F1 counts each class alike, so the rarer ones weigh more.
_CLASS_WEIGHTS = {"TIN": 0.25, "UNT": 0.8, "IND": 0.3, "GRP": 0.5, "OTH": 1.0}


def offence(post: Post, harmful: bool) -> Lesson:
    return _flag(OFFENCE.task, harmful)


def olid(post: Post, harmful: bool) -> Lesson:
    lesson, type_, target = offence(post, harmful), post.cells["subtask_b"], post.cells["subtask_c"]
    if type_ == "UNT":
        lesson |= _kinds({kind: kind == "swearing" for kind in KINDS}, _KIND_WEIGHT / 2)
    elif target == "IND":
        lesson |= _kinds({"insult": True, "hate": False}, _KIND_WEIGHT / 2)
    return lesson | _category(TYPE, type_) | _category(TARGET, target)


def solid(post: Post, harmful: bool) -> Lesson:
    untargeted = round(float(post.label), 3)
    return {TYPE: ((1 - untargeted, untargeted), 0.8)}


def hindi(post: Post, harmful: bool) -> Lesson:
    kinds: dict[str, dict[Kind, bool]] = {"PRFN": {"swearing": True}, "OFFN": {"insult": True}}
    return _flag(HATE_OR_OFFENCE.task, harmful) | _kinds(kinds.get(post.cells["task_2"], {}), 0.1)


def spanish(post: Post, harmful: bool) -> Lesson:
    return _flag(TOXICITY.task, harmful)


def romanian(post: Post, harmful: bool) -> Lesson:
    kinds: dict[str, dict[Kind, bool]] = {
        "PROFANITY": {"swearing": True, "threat": False, "hate": False},
        "INSULT": {"insult": True, "threat": False, "hate": False, "sexual": False},
    }
    return offence(post, harmful) | _kinds(kinds.get(post.cells["original_label"], {}))


def jigsaw(post: Post, harmful: bool) -> Lesson:
    lesson = _flag(OFFENCE.task, harmful, 0.7)
    if harmful:
        # It has no label for sexual remarks, which few of its comments are.
        lesson |= _kinds(jigsaw_kinds(post)) | _kinds({"sexual": False}, _NO_KIND_WEIGHT)
    return lesson


def jigsaw_kinds(post: Post) -> dict[Kind, bool]:
    return {kind: post.cells[column] == "1" for kind, column in JIGSAW_COLUMNS.items()}


def jigsaw_multi(post: Post, harmful: bool) -> Lesson:
    own = _OWN_TASKS.get(post.cells["language"])
    return _flag(OFFENCE.task, harmful, 0.7) | (_flag(own, harmful, 0.7) if own else {})


def only_hate(post: Post, harmful: bool) -> Lesson:
    return _kinds({"hate": harmful}, 0.7)


def hate_or_nothing(post: Post, harmful: bool) -> Lesson:
    """For rows that are either hateful or harmless."""
    return offence(post, harmful) | _kinds({"hate": harmful})


def edos(post: Post, harmful: bool) -> Lesson:
    threat = is_edos_threat(post)
    return (offence(post, True) if threat else {}) | _kinds({"threat": threat, "hate": harmful})


def is_edos_threat(post: Post) -> bool:
    return post.cells["label_vector"].startswith("1.")


def written(one: Written) -> Lesson:
    lesson = _flag(OFFENCE.task, one.harmful)
    for language, task in _OWN_TASKS.items():
        lesson[task] = one.harmful, 0.5 if language == one.language else 0.15
    if one.harmful and one.has_all_kinds:
        lesson |= _kinds({kind: kind in one.kinds for kind in KINDS})
        lesson |= _category(TYPE, type_of(one), 0.5) | _category(TARGET, target_of(one), 0.5)
    return lesson | _kinds({kind: True for kind in KINDS if kind in one.kinds})


def type_of(one: Written) -> str:
    return "UNT" if one.kinds == {"swearing"} else "TIN"


def target_of(one: Written) -> str:
    return _TARGETS.get(one.target or "", "")


def aggression(post: Post, harmful: bool) -> Lesson:
    return {AGGRESSION.task: (AGGRESSION.task.labels.index(post.label), 1.0)}


def written_aggression(one: Written) -> Lesson:
    """Nothing for swearing alone, which is no attack and yet not what a moderator calls clean."""
    if one.kinds == {"swearing"}:
        return {}
    known = one.has_all_kinds or not one.harmful
    threat = _kinds({"threat": "threat" in one.kinds} if known else {})  # The exits ask this head.
    return {AGGRESSION.task: (AGGRESSION.task.labels.index("OAG") * one.harmful, 1.0)} | threat


def _flag(task: Task, harmful: bool, weight: float = 1.0) -> Lesson:
    no_kinds = {} if harmful else _kinds(dict.fromkeys(KINDS, False), _NO_KIND_WEIGHT)
    return {task: (int(harmful), weight), **no_kinds}


def _kinds(known: Mapping[Kind, bool], weight: float = _KIND_WEIGHT) -> Lesson:
    return {KIND_TASKS[kind]: (int(applies), weight) for kind, applies in known.items()}


def _category(task: Task, code: str, weight: float = 1.0) -> Lesson:
    if code not in task.labels:
        return {}
    return {task: (task.labels.index(code), weight * _CLASS_WEIGHTS[code])}
