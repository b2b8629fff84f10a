"""Presentations: a reader for each format, and the order in which a slide is read."""
