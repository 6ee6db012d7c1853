from moderation.models import ngrams


def test_the_ngram_hash_that_saved_models_rely_on_is_fixed():
    assert ngrams.features("É")[0].tolist() == [32595, 65587, 251491]
