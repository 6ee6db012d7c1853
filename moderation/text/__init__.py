"""What is done to a post before a model reads it: normalising, and finding its language."""
