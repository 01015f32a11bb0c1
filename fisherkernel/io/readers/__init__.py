"""A reader for each format, and `reading`, which chooses among them."""
