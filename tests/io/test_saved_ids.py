"""The ids of a search index come back from a file as they went in."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path, PurePosixPath, PureWindowsPath
from uuid import UUID

import pandas as pd
import pytest
from helpers import series

from fisherkernel import HMM, FisherNeighbors, load, save

ITEMS = series(3)[0]


@pytest.mark.parametrize(
    "ids",
    [
        [Path("a/b.wav"), Path("/c d/é.wav"), Path("..")],
        [PurePosixPath("a\\b"), PureWindowsPath("C:\\a\\b"), "a"],
        [UUID(int=1), Decimal("1.10"), None],
        [date(2020, 2, 29), datetime(2020, 1, 1, 5, tzinfo=UTC), time(1, 2, 3, 4)],
        pd.date_range("2020-01-01 00:00:00.000000001", periods=3, tz="UTC"),
    ],
)
def test_ids_keep_their_values_and_types(ids, tmp_path):
    index = FisherNeighbors(HMM(1), n_neighbors=1).fit(ITEMS, ids=ids)
    save(index, tmp_path / "index")
    nearest = load(tmp_path / "index").kneighbors(ITEMS).ids[:, 0].tolist()
    assert nearest == list(ids)
    assert list(map(type, nearest)) == list(map(type, ids))
