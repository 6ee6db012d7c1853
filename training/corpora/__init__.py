"""Labelled posts: the public corpora, our written sentences and users' uploads."""
