"""The ways to fit and to measure a model, whatever it is for."""
