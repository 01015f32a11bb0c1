"""Print pip constraints that hold each dependency at its lower bound in pyproject.toml."""

import re
import tomllib
from itertools import chain
from pathlib import Path

pyproject = Path(__file__).parent.parent / "pyproject.toml"
project = tomllib.loads(pyproject.read_text("utf-8"))["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    # A constraint may not name extras, so dask[array]>=2025.1 becomes dask==2025.1.
    if bound := re.match(r"([\w.-]+)(?:\[.*\])?\s*>=\s*([\w.]+)", requirement):
        print(f"{bound[1]}=={bound[2]}")
