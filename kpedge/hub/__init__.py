"""Finds, downloads and converts models. No other package uses the network."""
