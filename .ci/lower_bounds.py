"""Print pip constraints that pin each dependency of users to the lower bound declared for it."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = (project["optional-dependencies"][name] for name in ("dask", "io", "plot", "report"))
for requirements in (project["dependencies"], *extras):
    for requirement in requirements:
        print(re.sub(r"\[.*\]", "", requirement).replace(">=", "==", 1))
print("polars<1.40")  # scikit-learn 1.8 cannot select columns from a later one
