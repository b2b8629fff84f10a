"""What is loaded: the models, the one queue for them, and the one cache of prefixes."""
