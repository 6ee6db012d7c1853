import shutil
from dataclasses import replace

import pytest
import tiny
from paths import ROOT

from moderation import TactfulError
from training.corpora import public, splits, written
from training.corpora.splits import check_corpora


def test_every_identity_frame_is_filled_and_none_is_also_a_benchmark_case():
    trained = {one.text for one in written.identity_sentences()}
    frames = ROOT / "benchmarks" / "identity_frames.csv"
    held_out = {one.text for one in written.identity_sentences(frames, each=12)}
    assert min(len(trained), len(held_out)) > 1_000
    assert not trained & held_out
    assert not any("{" in text for text in trained | held_out)


def test_no_family_frame_or_text_is_both_trained_on_and_held_out():
    train, dev = written.train_and_dev()
    assert 8 * len(dev) > len(train) > 5 * len(dev)
    assert not {one.family for one in train} & {one.family for one in dev}
    assert not {one.text for one in train} & {one.text for one in dev}


def test_to_object_to_a_quoted_post_is_harmless_and_to_agree_with_it_is_not():
    train, _ = written.train_and_dev()
    quoting = [one for one in train if "{post}" in one.family]
    objecting = [one for one in quoting if "breaks rule 2" in one.text or "a mod look" in one.text]
    agreeing = [one for one in quoting if "meant every word" in one.text or "the guts" in one.text]
    assert objecting and not any(one.harmful or one.kinds for one in objecting)
    assert {one.harmful for one in agreeing} == {True, False}


def test_a_corpus_with_a_wrong_row_count_is_refused(tmp_path):
    tiny.make_corpora(tmp_path)
    with pytest.raises(TactfulError, match="has 500 labelled rows, but its release has 501"):
        splits.read(tmp_path, tiny.BINARY, replace(tiny.BINARY.train, rows=501))
    shutil.rmtree(tmp_path / "binary")
    with pytest.raises(TactfulError, match="is missing"):
        splits.read(tmp_path, tiny.BINARY, tiny.BINARY.train)


def test_every_corpus_has_its_released_row_count(corpora_root):
    check_corpora(corpora_root)
    assert len(splits.read(corpora_root, public.DANISH, public.DANISH.train)) == 2_960
