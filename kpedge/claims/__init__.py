"""Compares an answer with the passages that the model saw. It runs no model."""
