"""The examples, and the Python in the README and the docs: each gives what is said of it."""

import re
import runpy

import matplotlib.pyplot as plt
import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A page states what it prints in a comment behind each `print`.
STATEMENT = re.compile(r"^ *print\(.*  # (.*)$", re.MULTILINE)
STATED_HERE = {"models.md": "dna ... {'n_states': 2} ..."}
DECIMAL = r"-?\d+\.\d+"


# An example prints a result as a number, two spaces and a name. These are the bounds for each name.
RESULTS = {
    "1_hmm_to_svm.py": {
        "accuracy on the test set": (0.94, 0.97),
        "accuracy after the search": (0.955, 0.985),
        "accuracy of an HMM for each speaker": (0.965, 0.99),
    },
    "2_fisher_vectors.py": {
        "bag of words, 16 components": (0.65, 0.82),
        "VLAD, 16 components": (0.92, 0.98),
        "Fisher vector, 16 components": (0.94, 0.99),
        "fraction of the nearest tiles that show the same texture": (0.75, 0.9),
    },
    "3_own_model.py": {
        "accuracy from slope": (0.65, 0.75),
        "accuracy from level": (0.95, 0.97),
        "accuracy from level, slope, log_scale": (0.965, 0.985),
    },
    "4_table_to_model.py": {
        "AUC with the pressure; findings: 1": (0.86, 0.92),
        "AUC without it; findings: 0": (0.86, 0.92),
    },
    "5_dna_motifs.py": {
        "AUC, reading both strands": (0.94, 0.99),
        "log-odds from AATGTGATGTGGATCACATTT": (4, 10),
        "log-odds are lost by the worst substitution": (2, 8),
    },
    "6_anomalies.py": {
        "AUC": (0.82, 0.92),
        "of the normal days are flagged": (0.01, 0.09),
        "of the disrupted days are flagged": (0.25, 0.55),
        "AUC of poor visibility alone": (0.85, 0.87),
    },
    "7_patient_records.py": {"AUC": (0.85, 0.92), "AUC of the covariates alone": (0.74, 0.8)},
    "brain_trait.py": {
        "autoregressive HMM": (0.55, 1),
        "a small default ensemble, 5% of frames missing": (0.7, 1),
    },
    "hmmlearn_model.py": {"unfitted": (0.9, 1), "frozen": (0.9, 1)},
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
}


def tokens(text):
    return re.findall(rf"{DECIMAL}|\.\.\.|\w+", text)


def check_text(printed, stated):
    """The same words and integers, and decimals within 5%. `...` stands for anything.

    A decimal of up to 1, such as an accuracy, must also be within 0.015.
    """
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
    for value, decimal in zip(map(float, match.groups()), decimals, strict=True):
        assert value == pytest.approx(decimal, rel=0.05)
        assert abs(decimal) > 1 or value == pytest.approx(decimal, abs=0.015)


def check_results(printed, expected):
    results = re.findall(rf"^({DECIMAL})  (.+)$", printed, re.MULTILINE)
    assert len(results) == len(expected), f"expected {list(expected)}, but found {results}"
    for (value, name), (expected_name, (low, high)) in zip(results, expected.items(), strict=True):
        check_text(name, expected_name)
        assert low <= float(value) <= high, name


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working folder with the data sets, and no window for figures."""
    (tmp_path / "datasets").symlink_to(ROOT / "datasets")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: None)
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_code_on_a_page_prints_what_the_page_states(page, capsys, clone):
    code = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    exec(compile(code, page.name, "exec"), {"__name__": "__main__"})
    stated = " ".join(STATEMENT.findall(code)) or STATED_HERE.get(page.name, "")
    check_text(capsys.readouterr().out, stated)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").rglob("*.py")), ids=lambda p: p.name)
def test_an_example_gives_its_results(example, capsys, clone):
    assert RESULTS.get(example.name), "RESULTS must say what this example gives"
    runpy.run_path(str(example), run_name="__main__")
    check_results(capsys.readouterr().out, RESULTS[example.name])


@pytest.mark.parametrize(
    "printed",
    [
        "",
        "bound 3 0.5",
        "bound 3 0.94",
        "bound 3 -0.97",
        "bound 3 nan",
        "free 3 0.97",
        "bound 3 0.97 1",
    ],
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
