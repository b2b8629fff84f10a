"""Measures kpedge through the same path that answers a question."""
