import json
import random
import sqlite3
import statistics
import zipfile
from dataclasses import replace

import pytest
import tiny
from paths import FIXTURES

from interfaces import wording
from moderation import TactfulError, prediction
from moderation.batches import audit, decisions, summary
from moderation.batches.decisions import Change, Decision
from moderation.batches.export import as_table, current_export
from moderation.batches.kinds import set_allowed
from moderation.batches.queues import UNTYPED, View, next_posts
from moderation.batches.scoring import score_pending
from moderation.batches.states import stored_states
from moderation.batches.store import BatchStore
from moderation.encoder.backbone import Backbone
from moderation.scoring.labelling import label_table
from moderation.tables.reading import read_table
from moderation.tables.table import Spool, Table
from moderation.tables.writing import write_table
from training.corpora.labels import label_column
from training.retrain.from_review import training_from
from training.retrain.outcome import keep
from training.retrain.run import retrain

POSTS = ["thanks friend", "you idiot", "", "thanks friend", "Ηλίθιος moron", "=1+1", "you idiot"]


@pytest.fixture
def add(own, monkeypatch):
    monkeypatch.setattr("secrets.token_bytes", random.Random(0).randbytes)  # The random order.

    def run(posts=POSTS, language="en", scored=True):
        if not isinstance(posts, Table):
            posts = Table(("id", "text"), Spool([f"{n:03}", t] for n, t in enumerate(posts, 1)))
        batch = BatchStore().add("Posts", posts, posts.find("text"), language, own.refresh())
        if scored:
            score(batch, own)
        return batch

    return run


def score(batch, own, on_progress=lambda done: None):
    with stored_states(batch) as states:
        score_pending(batch, own, states, on_progress)


def decide(batch, row, label, token="a", replaces="", note="", audit=False):
    decision = Decision(label, label not in (None, "NOT"), note, False, token)
    return decisions.save(batch, [Change(row, decision, replaces, audit)])[0]


def read(batch, order, count, is_harmful):
    posts = next_posts(batch, View(order), count)
    labels = ["OFF" if is_harmful(post.text) else "NOT" for post in posts]
    changes = [
        Change(post.row, Decision(label, label == "OFF", token="a"), "", order == "audit")
        for post, label in zip(posts, labels, strict=True)
    ]
    decisions.save(batch, changes)


def rows_in(batch, given=(), **view):
    return [post.row for post in next_posts(batch, View(**view), 100, given)]


def column(table, name):
    return [row[table.find(name)] for row in table]


def test_a_batch_exports_what_the_command_line_would_write(add, own, tmp_path):
    records = [{"id": 1234567890123456789, "text": "idiot \ud83d\0"}, {"text": None, "b": [1.5]}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    table = read_table(tmp_path / "in.jsonl")
    write_table(as_table(add(table, "auto")), tmp_path / "batch.jsonl")
    write_table(label_table(own, table, 1, "auto").table, tmp_path / "direct.jsonl")
    ours, direct = (
        [json.loads(line) for line in (tmp_path / f"{name}.jsonl").read_bytes().splitlines()]
        for name in ("batch", "direct")
    )
    assert [[one.pop(name) for name in prediction.REVIEW_COLUMNS] for one in ours] == [
        ["", "OFF", "", "", ""],
        ["", "", "", "", ""],
    ]
    assert ours == direct


def test_queues_and_filters(add):
    batch = add()
    scores = {post.row: post.score for post in next_posts(batch, View("file"), 9)}
    assert list(scores) == [1, 2, 3, 5, 6]
    del scores[3]
    assert rows_in(batch) == [2, 5, *sorted([1, 6], key=scores.get, reverse=True)]
    assert sorted(rows_in(batch, order="audit")) == sorted(scores)
    assert rows_in(batch, order="file", label="flagged") == [2, 5]
    assert rows_in(batch, order="file", label="clear", given=[1]) == [6]
    assert rows_in(batch, status="unscored") == [3]
    assert rows_in(batch, language="da") == []
    assert [rows_in(batch, search=words) for words in ("ΗΛΙΘΙΟΣ", "%", "' OR 1")] == [[5], [], []]
    decide(batch, 2, "NOT")
    decide(batch, 5, "OFF")
    assert rows_in(batch, order="file") == [1, 3, 6]
    assert [rows_in(batch, status=one) for one in ("overruled", "harmless", "harmful")] == [
        [2],
        [2],
        [5],
    ]


def test_a_threshold_changes_the_flags_and_the_final_label_but_not_the_models_answer(add):
    batch = add()
    [least] = next_posts(batch, View(), 9)[-1:]
    before = as_table(batch)
    assert (summary.flagged_rows(batch, None), summary.flagged_rows(batch, least.score)) == (3, 6)
    batch.set_threshold(least.score)
    assert rows_in(batch, order="unsure")[0] == least.row
    assert column(as_table(batch), "final_label") == ["OFF", "OFF", "", "OFF", "OFF", "OFF", "OFF"]
    assert column(as_table(batch), "pred_label") == column(before, "pred_label")


def test_type_and_target_follow_the_threshold(add):
    batch = add()

    def typed():
        return sorted(row for code in ("TIN", "UNT") for row in rows_in(batch, category=code))

    assert (typed(), rows_in(batch, category=UNTYPED)) == ([2, 5], [])
    batch.set_threshold(1.1)
    assert typed() == []
    assert not any(post.type or post.target for post in next_posts(batch, View(), 9))
    batch.set_threshold(0)
    assert (typed(), rows_in(batch, order="file", category=UNTYPED)) == ([2, 5], [1, 6])
    assert [summary.untyped_posts(batch, code, "TIN") for code in ("", "en", "da")] == [2, 2, 0]


def test_a_download_is_written_again_after_any_change(add, own):
    batch = add(scored=False)
    for change in (
        lambda: None,
        lambda: score(batch, own),
        lambda: decide(batch, 1, "OFF"),
        lambda: decide(batch, 1, "NOT", "b", replaces="a"),
        lambda: batch.set_threshold(1e-9),
    ):
        change()
        table = read_table(current_export(batch, "csv"))
        assert column(table, "final_label") == column(as_table(batch), "final_label")
        assert len(list(batch.folder.glob("*.csv"))) == 1


def test_a_decision_covers_exact_copies_and_stays_apart_from_the_models_answer(add):
    batch = add()
    decide(batch, 7, "NOT", note="=a joke")
    table = as_table(batch)
    assert column(table, "review_label") == ["", "NOT", "", "", "", "", "NOT"]
    assert column(table, "final_label") == ["NOT", "NOT", "", "NOT", "OFF", "NOT", "NOT"]
    assert column(table, "pred_label")[1] == "OFF"
    assert (column(table, "review_note")[1], column(table, "review_time")[1][-1]) == (
        "=a joke",
        "Z",
    )
    assert summary.reviewed(batch) == summary.Reviewed(1, 2, 0, {"en": 1})


def test_a_change_sent_twice_or_from_a_stale_tab_overwrites_nothing(add):
    batch = add()
    first = decide(batch, 1, "OFF", "a")
    assert decide(batch, 1, "OFF", "a") == first
    assert decide(batch, 4, "NOT", "other tab") == first
    assert decide(batch, 1, None, "its undo", replaces="other tab") == first
    second = decide(batch, 1, "NOT", "b", replaces="a")
    assert second.label == "NOT"
    assert decide(batch, 1, "OFF", "a") == second, "a late repeat of the first"


def test_a_change_to_no_row_saves_none_of_its_company(add):
    batch, decision = add(), Decision("OFF", True, token="a")
    with pytest.raises(TactfulError, match="no row 8"):
        decisions.save(batch, [Change(1, decision, ""), Change(8, decision, "")])
    assert summary.reviewed(batch).posts == 0


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_an_export_keeps_its_decisions_when_it_is_labelled_again(add, own, tmp_path, ending):
    batch = add()
    decide(batch, 2, "NOT", note="-- a friend")
    write_table(exported := as_table(batch), path := tmp_path / f"out.{ending}")
    again = add(read_table(path))
    assert rows_in(again, status="decided") == [2]
    for table in (as_table(again), label_table(own, read_table(path), 1, "en").table):
        write_table(table, tmp_path / f"again.{ending}")
        assert table.columns == exported.columns
        assert list(read_table(tmp_path / f"again.{ending}")) == list(read_table(path))


def test_labels_typed_into_an_export_are_never_lost(add):
    typed = [("a", "off"), ("a", "NOT"), ("b", "spam"), ("c", "")]
    columns = ("text", *prediction.REVIEW_COLUMNS)
    batch = add(Table(columns, Spool([text, label, "", "", ""] for text, label in typed)))
    assert column(as_table(batch), "review_label") == ["off", "NOT", "spam", ""]
    assert "no model's label" in batch.details().notes[-1]


def test_a_users_own_final_label_column_is_kept(add):
    table = as_table(add(Table(("text", "final_label"), Spool([["you idiot", "mine"]]))))
    assert (column(table, "final_label"), column(table, "final_label (2)")) == (["mine"], ["OFF"])


def test_stopped_scoring_goes_on_where_it_was(add, own):
    posts = [f"{'you idiot' if n % 2 else 'thanks'} {n}" for n in range(300)]
    batch = add(posts, scored=False)

    def stop(done):
        if batch.pending() < 300:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        score(batch, own, stop)
    assert column(as_table(batch), "pred_status").count("waiting") == batch.pending() == 268
    assert len(rows_in(batch)) == 32
    score(batch, own)
    assert list(as_table(batch)) == list(as_table(add(posts)))


def test_deleting_a_batch_leaves_nothing_and_spares_the_others(add, home):
    kept, batch = add(["other words"]), add(["private words"])
    write_table(as_table(batch), batch.export_path("csv"))
    BatchStore().delete(batch)
    assert (
        BatchStore().batches()
        == [kept]
        == [BatchStore().batch(p.name) for p in home.glob("batches/*")]
    )
    with pytest.raises(TactfulError, match="deleted"):
        decide(batch, 1, "OFF")
    with pytest.raises(TactfulError, match="deleted"):
        BatchStore().batch("../models")


def test_a_newer_or_damaged_batch_says_so(add):
    batch = add()
    with sqlite3.connect(batch.folder / "batch.sqlite") as db:
        db.execute("PRAGMA user_version = 99")
    db.close()
    with pytest.raises(TactfulError, match="newer Tactful"):
        batch.details()
    (batch.folder / "batch.sqlite").write_bytes(b"broken" * 999)
    with pytest.raises(TactfulError, match="damaged"):
        batch.details()


@pytest.mark.parametrize("version", [1, 2])
def test_a_batch_saved_by_an_earlier_release_opens_whole(home, version):
    with zipfile.ZipFile(FIXTURES / f"batch-{version}.zip") as archive:
        archive.extractall(home / "batches")
    [batch] = BatchStore().batches()
    table = as_table(batch)
    assert (batch.details().name, column(table, "text")) == ("Posts", POSTS)
    assert column(table, "review_label") == ["", "NOT", "", "", "OFF", "", "NOT"]
    assert column(table, "review_note")[1] == "a joke"
    assert column(table, "pred_flag") == ["false", "true", "", "false", "true", "false", "true"]
    assert column(table, "pred_target") == ["", "IND", "", "", "IND", "", "IND"]
    assert batch.details().mode == "full", "as the posts that it has scored already"
    assert column(table, "pred_kinds") == [""] * len(POSTS)
    worst = next_posts(batch, View(status="any"), 9)
    assert [post.score for post in worst] == sorted((post.score for post in worst), reverse=True)
    assert [post.flagged for post in worst] == [True, True, False, False]


def test_a_migrated_batch_has_the_schema_of_a_new_one(add, home):
    def schema(batch):
        with batch.open() as db:
            names = sorted(name for (name,) in db.execute("SELECT name FROM sqlite_schema"))
            return {n: [one[1:3] for one in db.execute(f"PRAGMA table_info({n})")] for n in names}

    with zipfile.ZipFile(FIXTURES / "batch-1.zip") as archive:
        archive.extractall(home / "batches")
    [old] = BatchStore().batches()
    assert schema(old) == schema(add(scored=False))


KINDS_OF_POSTS = ["moron moron moron", "thanks friend", "idiot", "lovely day see you genius"]


def test_worst_first_puts_threats_above_swearing_whatever_their_scores(add):
    batch = add(KINDS_OF_POSTS)
    with batch.open(write=True) as db:
        db.execute("UPDATE posts SET score = 0.6 WHERE row = 4")
    set_allowed(batch, [])
    assert rows_in(batch) == [4, 3, 1, 2]
    assert [rows_in(batch, category=kind) for kind in ("threat", "swearing")] == [[4], [1]]


def test_what_a_batch_allows_can_change_and_holds_at_any_threshold(add, own):
    batch = add(KINDS_OF_POSTS)
    set_allowed(batch, ["swearing"])
    table = Table(("text",), Spool([text] for text in KINDS_OF_POSTS))
    direct = label_table(own, table, 0, "en", allow=["swearing"]).table
    for name in prediction.COLUMNS:
        assert column(as_table(batch), name) == column(direct, name)
    batch.set_threshold(0.3)
    assert rows_in(batch, label="flagged") == [4, 3]
    assert column(as_table(batch), "final_label") == ["NOT", "NOT", "OFF", "OFF"]
    found = summary.summarise(batch)
    assert (found.allowed, found.by_kind["swearing", False], found.count(True)) == (1, 1, 2)
    assert audit.missed(batch).unread == 2
    set_allowed(batch, [])
    assert rows_in(batch, label="flagged") == [4, 3, 1]


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_an_export_brings_back_its_audit_skips_threshold_and_allowed_kinds(add, tmp_path, ending):
    batch = add([f"thanks friend {n}" for n in range(90)] + ["moron", "idiot", "moron"])
    read(batch, "file", 10, lambda text: False)
    read(batch, "audit", 30, lambda text: text.endswith("7"))
    skipped = rows_in(batch)[:3]
    decisions.save(batch, [Change(row, Decision(skipped=True, token="s"), "") for row in skipped])
    batch.set_threshold(0.7)
    set_allowed(batch, ["swearing"])
    write_table(as_table(batch), tmp_path / f"out.{ending}")
    again = add(read_table(tmp_path / f"out.{ending}"))
    assert (again.details().threshold, again.details().allow) == (0.7, ["swearing"])
    assert rows_in(again, status="skipped") == skipped
    assert rows_in(again, order="audit") == rows_in(batch, order="audit")
    assert audit.sample_rows(again, "en") == audit.sample_rows(batch, "en")
    assert audit.missed(again) == audit.missed(batch)
    assert audit.missed(again).drawn >= 28
    assert list(as_table(again)) == list(as_table(batch))


def test_a_copied_row_with_another_text_is_a_post_of_its_own(add):
    batch = add(["thanks", "friend"])
    read(batch, "audit", 1, lambda text: False)
    exported = as_table(batch)
    rows = [*exported, [*exported.head(1)[0]]]
    rows[-1][1] = "idiot"
    again = add(Table(exported.columns, Spool(rows)))
    assert [post.text for post in next_posts(again, View("file", "any"), 9)] == [
        "thanks",
        "friend",
        "idiot",
    ]


def test_a_post_has_the_number_of_its_row_in_a_spreadsheet(add, tmp_path):
    (tmp_path / "in.csv").write_text('Export of chat,\n\nid,text\n1,"two\nlines"\n,\n\n2,idiot\n')
    posts = next_posts(add(read_table(tmp_path / "in.csv")), View("file"), 9)
    assert [(post.number, post.text) for post in posts] == [(4, "two\nlines"), (7, "idiot")]


def test_a_fast_batch_is_scored_as_fast_is(own):
    posts = [text for text, _ in tiny.sentences(40, {0: [], 1: tiny.RUDE})]
    table = Table(("text",), Spool([text] for text in posts))
    score(batch := BatchStore().add("Posts", table, 0, "en", own.refresh(), "fast"), own)
    found = list(map(float, column(as_table(batch), "pred_score")))
    fast, full = ([p.score for p in own.predict(posts, "en", mode=m)] for m in ("fast", "full"))
    assert found == fast != full


def test_the_audits_interval_holds_the_truth_whatever_is_read_between(add):
    posts = [f"thanks friend {n}" for n in range(600)]
    covered = []
    for seed in range(12):
        batch, draw = add(posts, scored=False), random.Random(seed)
        harmful = {post: draw.random() < n / 2_000 for n, post in enumerate(posts)}
        with batch.open(write=True) as db:
            db.execute("UPDATE posts SET score = row / 2000.0, flag = 0, language = 'en'")
            db.execute("UPDATE posts SET urgency = score")
        for order, count in (("audit", 40), ("worst", 200), ("audit", 80)):
            read(batch, order, count, harmful.get)
        found = audit.missed(batch)
        truth = sum(harmful[post.text] for post in next_posts(batch, View(), 600))
        assert (found.unread, found.high - found.low < 60) == (280, True)
        covered.append(found.low <= truth <= found.high)
    assert sum(covered) >= 11


def test_the_estimate_stays_and_is_unbiased_as_the_worst_unflagged_posts_are_read(add):
    posts, errors = [f"thanks friend {n}" for n in range(200)], []
    harmful = {post: n % 3 == 0 or n > 170 for n, post in enumerate(posts)}
    for _ in range(40):
        batch = add(posts, scored=False)
        with batch.open(write=True) as db:
            db.execute("UPDATE posts SET score = row / 2000.0, flag = 0, language = 'en'")
            db.execute("UPDATE posts SET urgency = score")
            db.execute("UPDATE posts SET pending = 0")
        read(batch, "audit", 20, harmful.get)
        read(batch, "worst", 60, harmful.get)
        found = audit.missed(batch)
        assert "are offensive: between" in wording.missed(found, "")
        errors.append(found.likely - sum(harmful[p.text] for p in next_posts(batch, View(), 200)))
    assert abs(statistics.mean(errors)) < 3 * statistics.stdev(errors) / len(errors) ** 0.5


def test_the_audits_interval_is_the_exact_one():
    assert audit._interval(10, 1, 1) == (1, 10)
    assert audit._interval(10, 10, 3) == (3, 3)
    assert audit._interval(100_000, 100, 0) == pytest.approx((0, 3_620), abs=3)


@pytest.fixture
def cake_batch(add, tmp_path):
    """Its community's insult is "cake", which the shipped models miss."""
    return add(read_table(tiny.write_labelled(tmp_path / "cake.csv", 400)), "mr")


def is_cake(text):
    return "cake" in text


def test_retraining_rescores_the_unread_rows_alone(cake_batch, own, monkeypatch):
    batch = cake_batch
    read(batch, "worst", 60, is_cake)
    with pytest.raises(TactfulError, match="more Marathi posts in the random audit"):
        training_from(batch, "mr", own.refresh())
    read(batch, "audit", 60, is_cake)
    before = list(as_table(batch))
    assert audit.missed(batch).low > 60

    prepared = training_from(batch, "mr", own.refresh())
    with stored_states(batch) as states:
        outcome = retrain(own, prepared.dataset, prepared.plan, states=states)
    assert outcome.verdict.finding == "better"
    assert 55 < outcome.verdict.new.rows < 95, "only the random sample judges it"
    name = keep(own.store, outcome)
    prepared.apply(outcome, own.refresh().card(name))
    [late] = next_posts(batch, View(), 1)
    decide(batch, late.row, "NOT")
    score(batch, own)

    table = as_table(batch)
    decided = column(table, "review_label")
    assert all(old == new for old, new in zip(before, table, strict=True) if old[-5])
    assert {(bool(d), m) for d, m in zip(decided, column(table, "pred_model"), strict=True)} == {
        (True, "multilingual"),
        (False, "mr-1"),
    }
    assert sum(is_cake(post.text) for post in next_posts(batch, View(), 50)) > 45
    assert audit.missed(batch).likely < 30, "the audit now speaks of the new model"
    monkeypatch.delattr(Backbone, "embed")  # By now the states of every layer are on disk.
    second = training_from(batch, "mr", own.refresh())
    assert second.plan.start == "multilingual"
    with stored_states(batch) as states:
        verdict = retrain(own, second.dataset, second.plan, states=states).verdict
    assert verdict.finding == "too close", "mr-1 is judged by its held-out answers"
    assert table.names[label_column(table, 0, None)] == "review_label"


def test_a_batch_keeps_the_models_that_it_began_with(cake_batch, add, own):
    waiting = add(["what a cake"], "mr", scored=False)
    read(cake_batch, "audit", 80, is_cake)
    prepared = training_from(cake_batch, "mr", own.refresh())
    keep(own.store, retrain(own, prepared.dataset, replace(prepared.plan, seed=1)))
    score(waiting, own)
    assert column(as_table(waiting), "pred_model") == ["multilingual"]
