import shutil
from dataclasses import replace

import pytest
import tiny
from paths import ROOT

from moderation import TactfulError
from training.corpora import public, splits, written
from training.corpora.splits import check_corpora


def test_every_identity_frame_is_filled_and_none_is_also_a_benchmark_case():
    trained = {post.text for _, post in written.identity_sentences()}
    frames = ROOT / "benchmarks" / "identity_frames.csv"
    held_out = {post.text for _, post in written.identity_sentences(frames, each=12)}
    assert min(len(trained), len(held_out)) > 1_000
    assert not trained & held_out
    assert not any("{" in text for text in trained | held_out)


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
