"""Corpora, fine-tuning, calibration and evaluation. Predicting imports nothing from here."""
