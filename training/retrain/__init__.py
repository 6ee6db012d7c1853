"""A user's own model from a few labels. `run` is the place to start reading."""
