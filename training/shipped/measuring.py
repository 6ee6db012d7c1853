"""Score the test splits with finished models, and put the figures on their cards."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from moderation.models.cards import Measurement
from moderation.models.store import ModelStore, write_card
from moderation.prediction import Mode
from moderation.progress import Report
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import RecentStates, StateCache
from training.corpora import splits
from training.corpora.public import Corpus
from training.fitting.evaluation import evaluate
from training.shipped.categories import macro_f1
from training.shipped.recipes import Recipe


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
        for language, of_language in recipe.classifiers.items():
            classifier = card.classifiers[language]
            # The states of a full reading serve the other modes too.
            modes: tuple[Mode, ...] = (
                ("full", "default", "fast") if classifier.exits else ("default",)
            )
            found = [
                self._flags(language, one, mode) for one in of_language.tests for mode in modes
            ]
            card.classifiers[language] = replace(
                classifier,
                measurements=tuple(one for one in found if one.mode == "default"),
                other_modes=tuple(one for one in found if one.mode != "default"),
            )
            write_card(card, store.folders[recipe.name])
        for category in recipe.categories:
            name = category.task.name
            for corpus in (category.further_test, category.labelled):
                posts = splits.test_posts(self._root, corpus)
                self._report(f"Testing on {corpus.title}", 0, len(posts))
                f1 = macro_f1(self._moderator, name, posts, self._states)
                card.categories[name].macro_f1[f"{corpus.title}, test split"] = f1
            write_card(card, store.folders[recipe.name])

    def _flags(self, language: str, corpus: Corpus, mode: Mode) -> Measurement:
        posts = splits.test_posts(self._root, corpus)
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
