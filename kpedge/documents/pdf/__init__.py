"""PDF: from letters at positions to paragraphs in reading order."""
