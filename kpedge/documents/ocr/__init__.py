"""Recognizes the text in a picture, on this machine. Its libraries come with the extra `ocr`."""
