"""Reads files as text, and cuts the text into passages that know where they stand."""
