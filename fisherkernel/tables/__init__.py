"""From a DataFrame to a layout, and from the two to items."""
