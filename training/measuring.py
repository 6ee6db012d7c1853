"""Score the test splits with finished models, and put the figures on their cards."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from moderation.cards import Measurement
from moderation.moderator import Moderator
from moderation.prediction import Mode
from moderation.state_cache import RecentStates, StateCache
from moderation.store import ModelStore, write_card
from training import corpora
from training.category_fit import macro_f1
from training.corpora import Corpus
from training.evaluation import evaluate
from training.hub_trainer import Report
from training.recipes import Recipe


def measure(root: Path, models: Path, recipes: Sequence[Recipe], report: Report) -> None:
    for recipe in recipes:
        store = ModelStore(models, own=models, serving=(recipe.name, "multilingual"))
        _Tests(root, Moderator(store), report, RecentStates()).run(recipe)


class _Tests:
    def __init__(
        self, root: Path, moderator: Moderator, report: Report, states: StateCache
    ) -> None:
        self._root, self._moderator, self._report, self._states = root, moderator, report, states

    def run(self, recipe: Recipe) -> None:
        store = self._moderator.store
        card = store.cards[recipe.name]
        for language, audience in recipe.audiences.items():
            profile = card.profiles[language]
            # The states of a full reading serve the other modes too.
            modes: tuple[Mode, ...] = ("full", "default", "fast") if profile.exits else ("default",)
            found = [self._flags(language, one, mode) for one in audience.tests for mode in modes]
            card.profiles[language] = replace(
                profile,
                measurements=tuple(one for one in found if one.mode == "default"),
                other_modes=tuple(one for one in found if one.mode != "default"),
            )
            write_card(card, store.folders[recipe.name])
        for question in recipe.questions:
            for corpus in (question.further_test, question.labelled):
                posts = corpora.test_posts(self._root, corpus)
                self._report(f"Testing on {corpus.title}", 0, len(posts))
                f1 = macro_f1(self._moderator, question.name, posts, self._states)
                card.categories[question.name].macro_f1[f"{corpus.title}, test split"] = f1
            write_card(card, store.folders[recipe.name])

    def _flags(self, language: str, corpus: Corpus, mode: Mode) -> Measurement:
        posts = corpora.test_posts(self._root, corpus)
        result = evaluate(
            self._moderator,
            [post.text for post in posts],
            [post.label for post in posts],
            language,
            on_progress=lambda done: self._report(f"Testing on {corpus.title}", done, len(posts)),
            mode=mode,
            states=self._states,
        )
        return result.measurement(f"{corpus.title}, test split")
