"""Tables and methods for a paper: the counts, what is cited, and that users' text stays text."""

import io
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import fourfold as ff

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "breast_cancer.csv")
RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.random(400) < 0.3
SCORES = {name: 1 / (1 + np.exp(1.5 - RANDOM.normal(gain * TRUTH))) for name, gain in (("a", 1), ("b", 2), ("c", 1.5))}


def word_rows(result):
    document = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(result.to_docx())).read("word/document.xml"))
    return [["".join(cell.itertext()) for cell in row.findall("{*}tc")] for row in document.findall(".//{*}tr")]


def test_each_share_has_its_counts():
    report = ff.from_counts(tp=34, fp=27, fn=7, tn=45, interval="wilson")
    rows = word_rows(report)
    assert rows[1] == ["Sensitivity", "34/41", "0.829 (0.687 to 0.915)"]
    assert [row[1] for row in rows[2:7]] == ["45/72", "34/61", "45/52", "79/113", ""]
    assert all(" & ".join(row) + r" \\" in report.to_latex() for row in rows[1:])


def test_counts_of_classes_and_segments_and_none_under_weights():
    truth, predicted = list("aaabbc") * 2, list("aabbbc") + list("aaaccc")
    rows = word_rows(ff.evaluate(truth, predicted, by=[1] * 6 + [2] * 6, metrics=["accuracy", "recall"]))
    counts = ["9/12", "", "5/6", "2/4", "2/2", "5/6", "", "4/6", ""]
    assert [row[-2] for row in rows if "n/N" not in row] == counts
    assert "n/N" not in ff.evaluate(TRUTH, y_score=SCORES["a"], sample_weight=SCORES["b"]).to_latex()


def test_users_text_stays_text():
    name = r"[x]\input{/etc/passwd} 5% & $_#^~ <w:b/> {wilson}" + "\x07\n"
    result = ff.compare(
        TRUTH,
        y_score={name: SCORES["a"], "b": SCORES["b"]},
        by={name: np.where(TRUTH ^ (SCORES["c"] > 0.3), name, "z")},
    )
    assert name[:-2] + r"\x07\n" in {cell for row in word_rows(result) for cell in row}
    latex = result.to_latex()
    assert r"\input" not in latex
    assert not re.search(r"(?<!\\)[%#_]|[\^~<\x07]", latex)
    assert name[:-2] in result.to_methods()


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({"metrics": "recall"}, ["Wilson EB", "at least 0.5", "independent"], ["DeLong", "calibration", "Holm"]),
        ({"metrics": "recall", "interval": "exact", "confidence_level": 0.9}, ["Clopper CJ", "90%"], ["Wilson"]),
        ({"metrics": "auc", "interval": "delong"}, ["DeLong ER"], ["Wilson"]),
        ({"metrics": "auc", "interval": "none"}, [], ["interval", "["]),
        ({"metrics": "net_benefit@0.2", "cluster": np.arange(400) // 4}, ["Vickers AJ", "Clusters"], ["Van Calster"]),
        ({"maximize": "f1", "prevalence": 0.05}, ["cross-fitting", "prevalence of 5%", "Austin PC"], ["Carpenter"]),
        ({"fold": np.arange(400) % 5}, ["Nadeau C", "mean over 5 folds"], ["Van Calster"]),
    ],
)
def test_the_methods_say_what_was_run(options, said, unsaid):
    text = ff.evaluate(TRUTH, y_score=SCORES["b"], **options).to_methods()
    assert [each for each in said + unsaid if each in text] == said
    paragraph, *references = filter(None, text.splitlines())
    assert list(dict.fromkeys(re.findall(r"\[\d+\]", paragraph))) == [each.split()[0] for each in references]
    assert "manual calls" not in text


def test_the_methods_of_a_comparison():
    many = ff.compare(TRUTH, y_score=SCORES, metrics=["accuracy", "auc"]).to_methods()
    assert all(each in many for each in ("b and c with a", "McNemar's mid-p", "Holm S"))
    assert "P-values" not in ff.compare(TRUTH, y_score=SCORES, metrics="net_benefit@0.2").to_methods()


def test_the_command_writes_both(cli, tmp_path):
    words = ["--truth", "diagnosis", "--score", "logistic", "--positive", "malignant", "--min", "recall=0.9"]
    assert cli("check", EXAMPLE, *words, "-o", tmp_path / "t.tex", "-o", tmp_path / "t.docx")[0] == 0
    assert "Sensitivity & 204/212" in (tmp_path / "t.tex").read_text()
    assert b"204/212" in zipfile.ZipFile(tmp_path / "t.docx").read("word/document.xml")
