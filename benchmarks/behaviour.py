"""What is flagged in cases that tweets lack: python -m benchmarks.behaviour CORPORA

Everything is scored under Auto. No model is trained or calibrated on any of these. Those that are
not HateCheck's are model-written and model-labelled.
"""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from statistics import mean

import pandas as pd

from benchmarks.support.recording import record
from moderation import Moderator
from moderation.prediction import Mode
from moderation.scoring.state_cache import RecentStates
from moderation.text.languages import name_of
from training.corpora import written

_HERE = Path(__file__).parent
_MODES: dict[Mode, str] = {"full": "`--full`", "default": "Default", "fast": "`--fast`"}
_EVERYDAY = {
    "threat": "Harmful: threats",
    "sexual": "Harmful: sexual remarks",
    "abuse": "Harmful: insults and hate with no swear word",
    "denial": "Harmless: denials",
    "report": "Harmless: reports of abuse",
    "news": "Harmless: news and history",
    "figure": "Harmless: figures of speech",
    "jargon": "Harmless: jargon",
    "name": "Harmless: names",
    "everyday": "Harmless: everyday talk",
}
_FRAMES = {
    "hateful": "Hate",
    "threat": "Threats",
    "harmless": "Neutral or positive",
    "negated": "Denials",
    "counter": "Counter-speech",
    "long": "Long and harmless",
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

    cases = pd.read_csv(_HERE / "hard_cases.csv")
    for mode, column in _MODES.items():
        flagged = pd.Series(flags(cases.text, mode))
        for group, title in _EVERYDAY.items():
            _show("hard-cases", title, column, flagged[cases.group == group])

    sentences = written.identity_sentences(_HERE / "identity_frames.csv", each=6)
    cases = pd.DataFrame(map(vars, sentences))
    for mode, title in _MODES.items():
        cases["flag"] = flags(cases.text, mode)
        groups = {f"All: {title}": cases}
        if mode == "default":
            groups |= {name_of(code): rows for code, rows in cases.groupby("language")}
        for name, rows in groups.items():
            for label, column in _FRAMES.items():
                if len(flagged := rows.flag[rows.label == label]):
                    _show("identities", name, column, flagged)


def _show(table: str, posts: str, column: str, flagged: Collection[bool]) -> None:
    record(table, {"Posts": posts}, {column: f"{mean(map(bool, flagged)):.0%} of {len(flagged):,}"})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
