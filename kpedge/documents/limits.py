"""What one file may cost. docs/documents.md states each of these."""

PDF_BYTES = 4_000_000_000
PDF_PAGES = 50_000
# Pictures and films make up most of a large archive, and are never unpacked.
ARCHIVE_BYTES = 2_000_000_000
UNPACKED_BYTES = 500_000_000
TEXT_BYTES = 100_000_000
CHARACTERS = 100_000_000
CELLS = 20_000_000
