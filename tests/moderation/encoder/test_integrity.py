import hashlib
from pathlib import Path

import pytest
import tiny

from moderation import TactfulError
from moderation.encoder import integrity
from moderation.encoder.backbone import Backbone


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_one_changed_byte_is_found_even_after_a_good_start(tmp_path, monkeypatch, name):
    spec = tiny.make_backbone(tmp_path / "backbone")
    data = bytearray((path := Path(spec.repository, name)).read_bytes())
    monkeypatch.setitem(integrity.HASHES, spec.revision, {name: hashlib.sha256(data).hexdigest()})
    monkeypatch.setattr(integrity, "user_cache_path", lambda *names, **options: tmp_path / "cache")
    Backbone(spec)
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")  # A file that has passed is not read again.
        Backbone(spec)
    data[-9] ^= 1
    path.write_bytes(data)
    with pytest.raises(TactfulError, match=f"{name} is damaged. Delete .*{name}"):
        Backbone(spec)
