"""Runs a model on the low-level API of llama.cpp. No other package imports llama_cpp."""
