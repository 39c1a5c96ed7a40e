"""The sizes past which a file is refused. docs/files.md states them."""

MEGABYTE = 10**6

LONGEST_LINE = 16 * MEGABYTE
MOST_COLUMNS = 100_000
# These two formats cannot be read in pieces, and take many times their size in memory.
LARGEST_WORKBOOK = 100 * MEGABYTE
LARGEST_JSON_DOCUMENT = 256 * MEGABYTE
