"""The installed scikit-learn's own tests, run in place against fourfold.sklearn.

One is left out: that of 1.10's notice that a default will change. Those for other array libraries skip themselves.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import sklearn.metrics


def test_their_classification_and_ranking_tests_pass(tmp_path):
    theirs = Path(sklearn.metrics.__file__).parent / "tests"
    (tmp_path / "pytest.ini").touch()  # keeps this project's settings away from their tests
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "SCIPY_ARRAY_API"))},
        "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    files = [theirs / "test_classification.py", theirs / "test_ranking.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "use_fourfold", "-c", "pytest.ini", "--tb=short", *files]
    command += ["-k", "not test_precision_recall_fscore_support_average_deprecation_warning"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-2000:]
    assert int(re.search(r"(\d+) passed", run.stdout)[1]) >= 450
