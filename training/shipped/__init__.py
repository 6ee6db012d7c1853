"""The mixtures and recipes behind assets/models, and their build."""
