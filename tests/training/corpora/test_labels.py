from collections import Counter

import pytest

from interfaces import verdict_wording
from moderation import TactfulError, prediction
from moderation.tables.table import Spool, Table
from training.corpora.dataset import to_dataset
from training.corpora.labels import harmful_labels, label_column, tidy


@pytest.mark.parametrize(
    ("labels", "harmful"),
    [
        (["OFF", "NOT", ""], {"off"}),
        (["1.0", "0", "1", "1E+00", "#N/A"], {"1"}),
        (["Yes ", "yes.", "NO"], {"yes"}),
        (["non-hateful", "hateful"], {"hateful"}),
        (["not_abusive", "abusive", "hate"], {"abusive", "hate"}),
    ],
)
def test_evident_labels_are_understood(labels, harmful):
    assert harmful_labels(map(tidy, labels)) == harmful


@pytest.mark.parametrize("labels", [["a", "b"], ["0", "1", "2"], ["1", "2"], ["spam", "ok"]])
def test_other_labels_are_asked_about(labels):
    with pytest.raises(TactfulError, match="--offensive"):
        harmful_labels(labels)


def dataset_of(rows, columns=("text", "label"), offensive=()):
    return to_dataset(Table(columns, Spool(map(list, rows))), 0, 1, offensive)


def test_an_upload_is_accounted_for_row_by_row():
    rows = [(f"post {n}", ["Yes ", "no", "1.0", "NOT"][n % 4]) for n in range(24)]
    rows += [("Post 0!", "yes"), ("post 1", "yes"), ("x", ""), ("", "no"), ("??? ????", "no")]
    dataset = dataset_of(rows)
    assert dataset.mapping == {"yes": 1, "no": 0, "1": 1, "not": 0}
    assert (dataset.count(0), dataset.count(1)) == (11, 12)
    assert dataset.left_out == {
        "repeating another row": 1,
        "with a conflicting label": 2,
        "without a label": 1,
        "without text": 1,
        "with text ruined into ????": 1,
    }


@pytest.mark.parametrize(
    ("labels", "column", "message"),
    [
        (["yes"] * 30, "label", "only the label 'yes'. Training needs at least 5"),
        (["yes", "no"] * 9, "label", "18 usable posts. Training needs at least 20"),
        (["yes"] * 4 + ["no"] * 30, "label", "'Offensive' has 4 usable posts"),
        (["a", "b"] * 20, "label", "not clear which"),
        (["OFF", "NOT"] * 20, "pred_label", "a model's own answers"),
    ],
)
def test_an_unusable_upload_says_what_is_needed(labels, column, message):
    with pytest.raises(TactfulError, match=message):
        dataset_of([(f"post {n}", label) for n, label in enumerate(labels)], ("text", column))


def test_our_export_trains_on_the_reviewers_labels_alone():
    columns = ("text", "pred_label", *prediction.REVIEW_COLUMNS)
    decided = ["", "NOT", "OFF", "NOT", "HOF"] * 10
    rows = [[f"post {n}", "NOT", one, one or "NOT", "", ""] for n, one in enumerate(decided)]
    table = Table(columns, Spool(rows))
    dataset = to_dataset(table, 0, label_column(table, 0, None), ())
    assert (dataset.classes.tolist(), len(dataset.labels)) == ([0, 1] * 20, 2)
    with pytest.raises(TactfulError, match="a model's own answers"):
        to_dataset(table, 0, table.find("final_label"), ())
    own = dataset_of([(row[0], row[2]) for row in rows], ("text", "final_label"))
    assert own.posts == dataset.posts


@pytest.mark.parametrize(
    ("labels", "offensive", "harmless", "harmful"),
    [
        (["off", "rude", "not"], ["rude"], [], {"off", "rude"}),
        (["hate", "offensive", "neither"], ["hate"], ["offensive"], {"hate"}),
        (["yes", "no"], ["no"], [], {"no"}),
        (["0", "1", "2"], ["2"], [], {"2"}),
        (["0", "1", "rude"], ["rude"], [], {"1", "rude"}),
        (["off", "spam"], [], ["spam"], {"off"}),
    ],
)
def test_named_labels_add_to_the_evident_ones(labels, offensive, harmless, harmful):
    assert harmful_labels(labels, offensive, harmless) == harmful


@pytest.mark.parametrize(
    ("counts", "classes", "merged", "left_out"),
    [
        ({"insult": 10, "threat": 2}, {"OFF": 12}, ["THREAT"], 0),
        ({"insult": 3, "threat": 2}, {"OFF": 5}, ["INSULT", "THREAT"], 0),
        ({"insult": 9, "off": 6, "threat": 2}, {"OFF": 8, "INSULT": 9}, ["THREAT"], 0),
        ({"insult": 9, "hate": 6, "threat": 2}, {"HATE": 6, "INSULT": 9}, [], 2),
    ],
)
def test_a_rare_kind_is_merged_or_left_out(counts, classes, merged, left_out):
    labels = Counter(counts | {"no": 20}).elements()
    dataset = dataset_of([(f"post {n}", label) for n, label in enumerate(labels)])
    found = {label.code: dataset.count(at) for at, label in enumerate(dataset.labels)}
    assert found == {"NOT": 20} | classes
    assert ([label.code for label in dataset.merged], dataset.left_out.total()) == (
        merged,
        left_out,
    )
    assert "'Threat'" in verdict_wording.dataset_lines(dataset)[-1]
