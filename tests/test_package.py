"""Rules that hold across the package."""

import ast
import inspect
import subprocess
import sys

import pytest
from helpers import ROOT

import fisherkernel as fk
from fisherkernel.encoders.base import Encoder
from fisherkernel.predictors.explanation import Explanation

SOURCES = {path: ast.parse(path.read_text("utf-8")) for path in ROOT.glob("fisherkernel/**/*.py")}
MODULES = [
    fk,
    fk.audio,
    fk.emissions,
    fk.image,
    fk.information,
    fk.io,
    fk.plotting,
    fk.testing,
    fk.views,
]
PUBLIC = [getattr(module, name) for module in MODULES for name in module.__all__] + [Explanation]


def nodes(kind):
    return [(p, n) for p, tree in SOURCES.items() for n in ast.walk(tree) if isinstance(n, kind)]


def test_no_private_name_is_imported():
    """ruff sees private attributes, but not relative imports."""
    names = [alias.name for _, node in nodes(ast.ImportFrom) for alias in node.names]
    assert [name for name in names if name.startswith("_") and not name.endswith("__")] == []


def descendants(kind):
    return {name for own in kind.__subclasses__() for name in [own.__name__, *descendants(own)]}


def test_nothing_branches_on_the_class_of_a_model_or_an_encoder():
    classes = descendants(fk.GenerativeModel) | descendants(Encoder)
    assert {"HMM", "FisherVector", "FisherEnsemble"} <= classes
    for path, call in nodes(ast.Call):
        if getattr(call.func, "id", None) in ("isinstance", "issubclass"):
            named = {node.id for node in ast.walk(call.args[1]) if isinstance(node, ast.Name)}
            assert not named & classes, f"{path}:{call.lineno}"


def documented(value):
    """A function, or a class with those of its methods that are ours."""
    yield value
    for name, method in (
        inspect.getmembers(value, inspect.isroutine) if isinstance(value, type) else []
    ):
        if name[0] != "_" and getattr(method, "__module__", "").startswith("fisherkernel"):
            yield method


@pytest.mark.parametrize("value", [v for v in PUBLIC if hasattr(v, "__name__")])
def test_every_public_name_documents_its_parameters(value):
    for own in documented(value):
        text = inspect.getdoc(own) or ""
        section = text.partition("Parameters\n----------\n")[2]
        listed = {
            n.strip("* ") for line in section.splitlines() for n in line.split(":")[0].split(",")
        }
        assert text
        assert set(inspect.signature(own).parameters) - {"self"} <= listed, own.__qualname__


def test_importing_changes_nothing_global():
    program = "import csv; n = csv.field_size_limit(); import fisherkernel.io"
    subprocess.run(
        [sys.executable, "-c", f"{program}; assert csv.field_size_limit() == n"], check=True
    )
