"""Put the written sentences to a candidate, as the model that it would be once stored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moderation.encoder.forward import Encoder
from moderation.models.cards import ModelCard
from moderation.models.store import ADAPTER_FILE, HEADS_FILE, ModelStore, Route
from moderation.models.weights import parse_model
from moderation.progress import Progress
from moderation.scoring.decision import Answers, decide
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import StateCache
from moderation.scoring.windows import Depth, WorstWindow, worst_windows
from training.corpora.dataset import Dataset
from training.retrain import retention
from training.retrain.candidates import Candidate
from training.retrain.packing import packed
from training.retrain.retention import Check, Sentence


@dataclass(frozen=True)
class Checked:
    """A candidate as it would be stored, and how that model does on the written sentences."""

    candidate: Candidate
    card: ModelCard
    files: dict[str, bytes]
    answers: Answers
    check: Check


class Checker:
    def __init__(
        self,
        moderator: Moderator,
        store: ModelStore,
        dataset: Dataset,
        current: Route,
        language: str,
        seed: int,
        alive: Progress,
        states: StateCache,
    ) -> None:
        self._moderator, self._store, self._dataset = moderator, store, dataset
        self._current, self._language, self._seed = current, language, seed
        self._alive, self._states = alive, states
        self.sentences = retention.sentences_for(language)
        self._untouched = retention.untouched(self.sentences.check, dataset)

    def known_by(
        self, route: Route, sentences: Sequence[Sentence]
    ) -> tuple[list[WorstWindow], np.ndarray]:
        """The sentences as a model encodes them, and which of them it answers rightly."""
        texts = [one.text for one in sentences]
        windows = self._moderator.encode(texts, [route] * len(texts), self._alive, self._states)
        return windows, retention.are_right(sentences, _answers(windows, route))

    def checked(self, candidate: Candidate) -> Checked:
        parent = self._moderator.model(candidate.start.card)
        card, files = packed(
            candidate, parent, self._store, self._dataset, self._language, self._seed
        )
        sentences = self.sentences.check
        answers = self.ask(card, files, sentences)
        known = [self.known_by(route, sentences)[1] for route in (self._current, candidate.start)]
        check = retention.check(self.sentences, answers, known[0] & known[1] & self._untouched)
        return Checked(candidate, card, files, answers, check)

    def ask(
        self, card: ModelCard, files: dict[str, bytes], sentences: Sequence[Sentence]
    ) -> Answers:
        """The answers of a model that is not stored yet."""
        assert card.parent
        model = parse_model(card, files[ADAPTER_FILE], files[HEADS_FILE])
        encoder = self._moderator.encoder(self._store.card(card.parent.name))
        if card.adapter_sha256 != card.parent.adapter_sha256:
            encoder = Encoder(
                encoder.backbone, encoder.hardware, model.adapter, model.activation_stats
            )
        texts, language = [one.text for one in sentences], self._language
        windows = worst_windows(
            encoder, texts, [(model, language)] * len(texts), Depth(), self._alive, self._states
        )
        return _answers(windows, Route(card, language))


def _answers(windows: Sequence[WorstWindow], route: Route) -> Answers:
    return decide(np.array([window.probs for window in windows]), route.classifier.threshold)
