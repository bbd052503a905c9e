import os
from pathlib import Path

import pytest

from recsys.data.demo import generate
from recsys.data.importing import load


@pytest.fixture(scope="session")
def demo():
    """A small generated insurer with every table."""
    return load(**generate(600, seed=0))


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("RECSYS_REAL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RECSYS_REAL_DATA does not name a folder of the public data sets")
    return Path(folder).resolve()
