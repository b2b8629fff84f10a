"""Checks and edits state blobs through native/. No other package loads that library."""
