"""From a DataFrame to a layout, and from the two to items.

`layout`, `names` and `spelling` do not import pandas; the other modules are imported only once a
table is met.
"""
