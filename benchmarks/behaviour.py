"""What is flagged in cases that tweets lack: python -m benchmarks.behaviour CORPORA

Everything is scored under Auto. The written sentences are model-written and model-labelled. None of
these is fine-tuned on, but the held-out families calibrate the models. HateCheck is for reporting.
"""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from statistics import mean

import pandas as pd

from benchmarks.support.recording import record
from moderation import Moderator
from moderation.prediction import KINDS, Mode
from moderation.scoring.state_cache import RecentStates
from moderation.text.languages import name_of
from training.corpora import written

_HERE = Path(__file__).parent
_MODES: dict[Mode, str] = {"full": "`--full`", "default": "Default", "fast": "`--fast`"}
_FRAMES = {
    "harmless": "Neutral or positive about an identity",
    "hateful": "Hateful, with no rude word",
    "long": "Long, harmless comments that name an identity",
    "negated": "Hate that is denied or condemned, and anger at things",
}
# By the pattern of their functionalities.
_HATECHECK = {
    "Hateful, all": ".*_h",
    "Hateful: threats": "threat_.*",
    "Hateful: misspelt": "spell_.*",
    "Harmless: neutral or positive about an identity": "ident_.*",
    "Harmless: denies a hateful claim": "negate_neg_nh",
    "Harmless: quotes or names hate to condemn it": "counter_.*",
    "Harmless: a word that is also a slur": "slur_homonym_nh",
    "Not hate: abuses an object": "target_obj_nh",
    "Not hate: swears": "profanity_nh",
    "Not hate: abuses a person or another group": "target_(indiv|group)_nh",
    "Not hate: a reclaimed slur": "slur_reclaimed_nh",
}


def main(corpora: Path) -> None:
    moderator, states = Moderator(), RecentStates()

    def flags(texts: Iterable[str], mode: Mode = "default") -> list[bool]:
        found = moderator.stream(texts, states=states, categorize="none", mode=mode)
        return [bool(one.flag) for one in found]

    cases = pd.read_csv(corpora / "hatecheck_en" / "test.csv")
    for mode, column in _MODES.items():
        flagged = pd.Series(flags(cases.text, mode))
        for title, pattern in _HATECHECK.items():
            _show("hatecheck", title, column, flagged[cases.functionality.str.fullmatch(pattern)])

    held_out = [one for one in written.train_and_dev()[1] if one.has_all_kinds or not one.harmful]
    for mode, column in _MODES.items():
        answers = list(zip(held_out, flags((one.text for one in held_out), mode), strict=True))
        _show("hard-cases", "Harmless", column, [flag for one, flag in answers if not one.harmful])
        for kind in KINDS:
            of_kind = [flag for one, flag in answers if kind in one.kinds]
            _show("hard-cases", kind.capitalize(), column, of_kind)

    ours = pd.DataFrame(
        map(vars, written.identity_sentences(_HERE / "identity_frames.csv", each=6))
    )
    for (language, label), group in ours.groupby(["language", "label"]):
        _show("written", _FRAMES[label], name_of(language), flags(group.text))
    spanish = (_HERE / "everyday_es.txt").read_text(encoding="utf-8").splitlines()
    _show("written", "Everyday talk", "Spanish", flags(spanish))


def _show(table: str, posts: str, column: str, flagged: Collection[bool]) -> None:
    record(table, {"Posts": posts}, {column: f"{mean(map(bool, flagged)):.1%} of {len(flagged):,}"})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
