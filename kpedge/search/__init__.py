"""Ranks passages for a question, and chooses among them."""
