import json
import shutil
import zipfile

import pytest
from tiny import CAKE

from moderation import Moderator, TactfulError
from moderation.models.sharing import export_model, import_model
from moderation.models.store import ModelStore
from training.retrain.outcome import keep


@pytest.fixture
def exported(own, train, tmp_path, request):
    name = keep(own.store, train(start=getattr(request, "param", "english")))
    export_model(own.refresh(), name, tmp_path / "mine.tactful")
    return tmp_path / "mine.tactful"


@pytest.mark.parametrize("exported", ["english", "multilingual"], indirect=True)
def test_an_export_holds_no_post_and_works_elsewhere(own, exported, tiny_models, tmp_path):
    with zipfile.ZipFile(exported) as archive:
        assert archive.namelist() == ["card.json", "adapter.safetensors", "heads.safetensors"]
        assert not any(b"cake" in archive.read(name) for name in archive.namelist())
    elsewhere = ModelStore(tiny_models, tmp_path / "elsewhere")
    import_model(elsewhere, exported)
    assert Moderator(elsewhere).predict([CAKE], "mr") == own.predict([CAKE], "mr")


def rename_language(card):
    card["profiles"] = {"../../up": card["profiles"]["mr"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card.update(format=99), "newer Tactful"),
        (lambda card: card.update(normaliser_version=2), "prepares text in another way"),
        (lambda card: card.update(heads_sha256="0"), "do not match its card"),
        (lambda card: card.pop("profiles"), "card in .* damaged"),
        (lambda card: card["backbone"].update(repository="someone/else"), "another backbone"),
        (lambda card: card["profiles"]["mr"]["labels"].pop(), "do not fit together"),
        (lambda card: card["backbone"].update(taps=[1, 9]), "do not fit together"),
        (rename_language, "do not fit together"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(own, exported, tmp_path, change, message):
    with zipfile.ZipFile(exported) as source, zipfile.ZipFile(tmp_path / "b.tactful", "w") as copy:
        card = json.loads(source.read("card.json"))
        change(card)
        for name in source.namelist():
            copy.writestr(name, json.dumps(card) if name == "card.json" else source.read(name))
    with pytest.raises(TactfulError, match=message):
        import_model(own.store, tmp_path / "b.tactful")
    assert own.refresh().own == ["mr-1"]


def test_a_model_keeps_its_scores_in_every_mode_and_beside_models_that_pool_other_layers(
    own, exported, tiny_models, tmp_path
):
    posts = [CAKE, "what a day", "idiot"]
    scores = [one.score for one in own.predict(posts, "mr", mode="full")]
    assert [one.score for one in own.predict(posts, "mr", mode="fast")] == scores
    shipped = shutil.copytree(tiny_models, tmp_path / "shipped")
    card = json.loads((path := shipped / "multilingual" / "card.json").read_text())
    card["backbone"]["taps"] = [0, 2]
    path.write_text(json.dumps(card))
    import_model(elsewhere := ModelStore(shipped, tmp_path / "elsewhere"), exported)
    assert [one.score for one in Moderator(elsewhere).predict(posts, "mr", "none")] == scores


@pytest.mark.parametrize("cut", [slice(0, 100), slice(2_000, 2_100), slice(-100, None)])
def test_a_file_that_lacks_some_bytes_is_refused_in_words(own, exported, cut):
    data = bytearray(exported.read_bytes())
    del data[cut]
    exported.write_bytes(data)
    with pytest.raises(TactfulError, match="not a whole model file"):
        import_model(own.store, exported)
