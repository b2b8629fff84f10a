"""What one file may cost. docs/documents.md states each of these."""

PDF_BYTES = 4_000_000_000
PDF_PAGES = 50_000
# Pictures and films make up most of a large archive, and are never unpacked.
ARCHIVE_BYTES = 2_000_000_000
UNPACKED_BYTES = 500_000_000
# DOC, XLS, PPT, RTF and MSG files, which are held whole.
OLD_OFFICE_BYTES = 500_000_000
IMAGE_BYTES = 500_000_000
# A mailbox is read a message at a time.
MAILBOX_BYTES = 50_000_000_000
MESSAGE_BYTES = 250_000_000
# Of a mail that is attached to a mail that is attached to a mail.
MAIL_DEPTH = 10
TEXT_BYTES = 100_000_000
CHARACTERS = 100_000_000
CELLS = 20_000_000
