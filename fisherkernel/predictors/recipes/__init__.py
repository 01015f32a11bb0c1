"""The default ensemble for each kind of item."""
