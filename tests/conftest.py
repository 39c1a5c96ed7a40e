import json
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("quick")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets with R's answers, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return DATA


@pytest.fixture(scope="session")
def reference(data):
    return json.loads((data / "reference.json").read_text())


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: (exit status, standard output, standard error)."""
    from fourfold.cli import main

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run
