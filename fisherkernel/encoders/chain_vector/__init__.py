"""The members of the default ensemble for series, each one compiled call."""
