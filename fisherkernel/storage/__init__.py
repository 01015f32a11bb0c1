"""Files as bytes, text and arrays. They lie below the kinds, whose items may be paths."""
