"""ODT, RTF and Word 97-2003, which anydoc parses.

Of a run's looks anydoc reports little more than italics and plain strike-through, and it skips page headers. So a
file is first copied with its hidden and deleted text struck through, its raised text in italics, and its page headers
and footers at the end. Otherwise a tracked change would read as "900950", and 10³ as 103.
"""
