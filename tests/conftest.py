import os

import numpy as np
import pytest
from hypothesis import settings

# For pytest's two workers, which start later: BLAS threads that wait for a core spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
