"""Score the test splits with finished models, and put the figures on their cards."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sklearn.metrics import confusion_matrix

from moderation.models.cards import Estimate, Measurement
from moderation.models.store import ModelStore, write_card
from moderation.models.tasks import Task
from moderation.prediction import Mode
from moderation.progress import Report
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import RecentStates, StateCache
from training.corpora import public, splits
from training.corpora.public import Corpus
from training.fitting.evaluation import estimate, evaluate, f1_by_class, resampled
from training.shipped.recipes import Recipe

_MODES: tuple[Mode, ...] = "full", "default", "fast"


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
        for name, one in recipe.classifiers.items():
            classifier, found = card.classifiers[name], []
            for language, corpus in one.tests:
                is_main = language == name and corpus in (*one.corpora, public.ENGLISH_2020)
                # The states of a full reading serve the other modes too.
                modes = _MODES if classifier.exits and is_main else _MODES[1:2]
                found += [self._flags(language, corpus, mode) for mode in modes]
            card.classifiers[name] = replace(
                classifier,
                measurements=tuple(one for one in found if one.mode == "default"),
                other_modes=tuple(one for one in found if one.mode != "default"),
            )
            write_card(card, store.folders[recipe.name])
        for task, corpus in recipe.category_tests:
            f1 = self._category(task, corpus)
            card.categories[task.name].macro_f1[f"{corpus.title}, test split"] = f1
            write_card(card, store.folders[recipe.name])

    def _category(self, task: Task, corpus: Corpus) -> Estimate:
        posts = splits.test_posts(self._root, corpus)
        found = self._moderator.stream(
            (post.text for post in posts),
            "en",
            lambda done: self._report(f"Testing on {corpus.title}", done, len(posts)),
            self._states,
            "all",
        )
        truths = [post.label for post in posts]
        counts = confusion_matrix(truths, [getattr(one, task.name) for one in found])
        return estimate(f1_by_class(resampled(counts)).mean(1))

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
        return replace(result.measurement(f"{corpus.title}, test split"), language=language)
