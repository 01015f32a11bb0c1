"""What the command line saved with a released version prints what it printed then."""

import io

import pandas as pd
import pytest
from helpers import ROOT
from saved_commands import run, write_files

from fisherkernel import load, save


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_models_of_version_2_read_their_files_and_answer_as_they_did(tmp_path, monkeypatch):
    cases = load(ROOT / "tests/fixtures/version-2-commands.fk")
    forms = {model.layout_.get("form") for model, *_ in cases.values()}
    assert forms == {None, "long", "wide", "letters", "sequence", "nested"}
    for name, (model, files, command, printed) in cases.items():
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        write_files(files)
        save(model, "model.fk")
        now, then = (pd.read_table(io.StringIO(text)) for text in (run(command), printed))
        pd.testing.assert_frame_equal(now, then, rtol=1e-3, atol=2e-4, obj=name)
