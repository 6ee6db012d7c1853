"""What a model adds to the backbone, and where models are kept and shared."""
