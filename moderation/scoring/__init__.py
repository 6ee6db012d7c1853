"""From posts to predictions. `moderator` is the place to start reading."""
