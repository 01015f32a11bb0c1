"""The examples, and the Python in the README and the docs: each gives what is said of it."""

import re
import runpy

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A page states what it prints in a comment behind each `print`.
STATEMENT = re.compile(r"^ *print\(.*  # (.*)$", re.MULTILINE)
STATED_HERE = {"models.md": "dna ... {'n_states': 2} ..."}
DECIMAL = r"-?\d+\.\d+"


def in_the_benchmarks(method):
    """Bounds about the accuracy that the page of benchmarks quotes for a method."""
    page = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    (quoted,) = re.findall(rf"^\| {re.escape(method)} \| ({DECIMAL}) \|$", page, re.MULTILINE)
    return float(quoted) - 0.01, float(quoted) + 0.01


# An example prints a result as a number, two spaces and a name. These are the bounds for each name.
RESULTS = {
    "binding_sites.py": {
        "accuracy, reading both strands": (0.9, 1),
        "log-odds from TGACCTCAGGTA, in ... reads": (5, 20),
        "log-odds are lost by the worst substitution, ...": (3, 12),
    },
    "brain_trait.py": {
        "autoregressive HMM": (0.55, 1),
        "a small default ensemble, 5% of frames missing": (0.7, 1),
    },
    "hmmlearn_model.py": {"unfitted": (0.9, 1), "frozen": (0.9, 1)},
    "japanese_vowels.py": {
        method: in_the_benchmarks(method)
        for method in (
            "Fisher kernel, one HMM(8)",
            "Fisher kernel, power=0.5",
            "likelihoods, an HMM(8) for each class",
        )
    },
    "novelty_and_search.py": {
        "AUC for telling other speakers from the first": (0.97, 1),
        # Of 31 utterances, so up to four.
        "false alarms, at a stated rate of 0.05": (0, 0.13),
        "fraction of the ten nearest, in 64 bytes each, by the same speaker": (0.85, 1),
    },
    "plugin.py": {"cross-validated accuracy": (0.9, 1)},
    "protein_families.py": {
        "ROC of the LuxC profile's log-odds": (0.99, 1),
        "ROC50 of FisherClassifier on the other half": (0.9, 1),
    },
    "recordings.py": {
        "of a new timeline is right": (0.9, 1),
        "of new sounds have both labels right": (0.85, 1),
    },
    "state_space.py": {"state-space Fisher kernel": (0.88, 1), "shuffled labels": (0.3, 0.7)},
    "textures.py": {
        "accuracy on patches from the other half of each photograph": (0.93, 1),
        "fraction of the ten nearest patches that show the same texture": (0.9, 1),
    },
}


def tokens(text):
    return re.findall(rf"{DECIMAL}|\.\.\.|\w+", text)


def check_text(printed, stated):
    """The same words and integers, and decimals within 5%. `...` stands for anything."""
    decimals, pattern = [], ""
    for token in tokens(stated):
        if token == "...":
            pattern += ".+ "
        elif re.fullmatch(DECIMAL, token):
            pattern += f"({DECIMAL}) "
            decimals.append(float(token))
        else:
            pattern += f"{token} "
    match = re.fullmatch(pattern, "".join(f"{token} " for token in tokens(printed)))
    assert match, f"expected {stated!r}, but found {printed!r}"
    assert list(map(float, match.groups())) == pytest.approx(decimals, rel=0.05)


def check_results(printed, expected):
    results = re.findall(rf"^({DECIMAL})  (.+)$", printed, re.MULTILINE)
    assert len(results) == len(expected), f"expected {list(expected)}, but found {results}"
    for (value, name), (expected_name, (low, high)) in zip(results, expected.items(), strict=True):
        check_text(name, expected_name)
        assert low <= float(value) <= high, name


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_code_on_a_page_prints_what_the_page_states(page, capsys, tmp_path, monkeypatch):
    (tmp_path / "datasets").symlink_to(ROOT / "datasets")
    monkeypatch.chdir(tmp_path)
    code = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    exec(compile(code, page.name, "exec"), {"__name__": "__main__"})
    stated = " ".join(STATEMENT.findall(code)) or STATED_HERE.get(page.name, "")
    check_text(capsys.readouterr().out, stated)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_an_example_gives_its_results(example, capsys, tmp_path, monkeypatch):
    assert RESULTS.get(example.name), "RESULTS must say what this example gives"
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    check_results(capsys.readouterr().out, RESULTS[example.name])


@pytest.mark.parametrize(
    "printed", ["", "bound 3 0.5", "bound 3 -0.97", "bound 3 nan", "free 3 0.97", "bound 3 0.97 1"]
)
def test_wrong_text_fails(printed):
    check_text("('bound', 3) 0.9712", "bound 3 0.97")
    with pytest.raises(AssertionError):
        check_text(printed, "bound 3 0.97")


@pytest.mark.parametrize("printed", ["", "0.5  AUC", "nan  AUC", "1.0  ROC", "1.0  AUC\n1.0  ROC"])
def test_wrong_results_fail(printed):
    check_results("A heading\n0.95  AUC", {"AUC": (0.9, 1)})
    with pytest.raises(AssertionError):
        check_results(printed, {"AUC": (0.9, 1)})


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
