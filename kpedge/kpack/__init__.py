"""A pack as one file: export and import."""
