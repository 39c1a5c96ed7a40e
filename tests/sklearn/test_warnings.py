"""Warning filters, with scikit-learn and without."""

import pickle
import subprocess
import sys
import warnings

import pytest
import sklearn.exceptions

import fourfold as ff
from fourfold.sklearn import precision_score


@pytest.mark.parametrize("category", [ff.UndefinedMetricWarning, sklearn.exceptions.UndefinedMetricWarning])
def test_a_filter_on_either_class_applies(category):
    with warnings.catch_warnings(action="error", category=category), pytest.raises(category) as raised:
        precision_score([0, 1], [0, 0])
    assert type(pickle.loads(pickle.dumps(raised.value))) is raised.type  # as a worker process hands it back


def test_warnings_point_at_the_caller():
    with pytest.warns(ff.UndefinedMetricWarning, match="zero_division") as caught:
        precision_score([0, 1], [0, 0])
    assert [each.filename for each in caught] == [__file__]


def test_scikit_learn_is_never_loaded():
    script = (
        "import sys, fourfold.sklearn as metrics\n"
        "metrics.classification_report([0, 1], [0, 0])\n"
        "print(sorted({'sklearn', 'scipy', 'pandas'} & sys.modules.keys()))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"
    assert "UndefinedMetricWarning" in run.stderr
