"""Steering vectors: fits a style to a model, and blends several for one answer."""
