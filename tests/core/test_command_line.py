import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import fourfold as ff

EXAMPLE = Path(__file__).parents[2] / "examples" / "breast_cancer.csv"
JOB = [EXAMPLE, "--truth", "diagnosis", "--positive", "malignant"]
COMMAND = [sys.executable, "-m", "fourfold"]


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="rows.csv"):
        Path(name).write_text(text, "utf-8")
        return name

    return write


def test_the_report_fits_a_screen_and_reads_top_down(cli, monkeypatch):
    monkeypatch.chdir(EXAMPLE.parent)
    status, out, err = cli("report", EXAMPLE.name, *JOB[1:], "--score", "logistic")
    assert (status, err, "\x1b" in out) == (0, "", False)
    assert len(out.splitlines()) <= 24
    assert max(map(len, out.splitlines())) <= 80
    order = [out.index(part) for part in ("569 rows", "Positive class malignant", "beats", "truly benign", "recall")]
    assert order == sorted(order)


def test_flags_give_what_keywords_give(cli):
    flags = "--score forest --cost-fn 20 --prevalence 1% --beta 2 --confidence 0.9 --seed 3 --cluster id --json"
    keywords = {"cost_fn": 20, "prevalence": 0.01, "beta": 2, "confidence_level": 0.9, "random_state": 3}
    report = ff.evaluate("diagnosis", y_score="forest", pos_label="malignant", cluster="id", data=EXAMPLE, **keywords)
    assert strict(cli("report", *JOB, *flags.split())[1]) == report.to_dict()


def test_a_printed_threshold_gives_the_same_counts_typed_back(cli, write):
    rows = write("label,score\n0,-3e-5\n1,-1.2345678901234567e-05\n0,-1.2345678901234569e-05\n1,4\n")
    typed = cli("report", rows, "--maximize", "f1")[1].split(">= ")[1].split()[0].rstrip(".")
    assert strict(cli("report", rows, "--threshold", typed, "--json")[1])["confusion"] == [[2, 0], [0, 2]]


def test_an_undefined_number_is_null_with_a_reason(cli, write):
    metrics = strict(cli("report", write("label,score\n0,0.1\n0,0.7\n"), "--json")[1])["metrics"]
    assert (metrics["recall"]["value"], metrics["recall"]["reason"]) == (None, "the rows hold no positives")
    assert (metrics["roc_auc"]["value"], metrics["roc_auc"]["reason"]) == (None, "the rows hold only one class")


def test_margins_have_no_default_threshold(cli, write):
    report = strict(cli("report", write("label,score\n0,-1\n1,0.7\n"), "--json")[1])
    assert (report["threshold"], report["confusion"], report["notes"][0]["code"]) == (None, None, "no_threshold")


@pytest.mark.parametrize(
    ("labels", "positive"), [("1 2", "2"), ("1.0 2.0", "2"), ("TRUE FALSE", "false"), ("1 x", "x")]
)
def test_a_typed_positive_class_is_read_like_the_labels(cli, write, labels, positive):
    rows = write("label,score\n{},0.1\n{},0.9\n".format(*labels.split()))
    assert strict(cli("report", rows, "--positive", positive, "--json")[1])["metrics"]["roc_auc"]["value"] == 1


def test_unclear_columns_get_a_command_to_copy(cli, write):
    status, out, err = cli("report", write("true class,score\n0,0.1\n1,0.9\n", "my rows.csv"))
    assert (status, out) == (2, "")
    status, out, _ = cli(*shlex.split(err.splitlines()[-1].replace("COLUMN", "'true class'"))[1:])
    assert (status, "truth true class" in out) == (0, True)


@pytest.mark.parametrize("table", ["age,risk,outcome\n50,0.1,well\n70,0.9,ill\n", "target,scan\na,a\nb,a\nc,c\n"])
def test_a_suggested_command_is_never_a_guess_that_runs(cli, write, table):
    suggestion = cli("report", write(table))[2].splitlines()[-1]
    assert "COLUMN" in suggestion
    assert cli(*shlex.split(suggestion)[1:])[0] == 2


MISTAKES = {
    "--score logistc": "Did you mean 'logistic'",
    "--score forest --treshold 1": "Did you mean '--threshold'",
    "--score forest --threshold x": "invalid number",
    "--score forest --threshold 1 --threshold 2": "given twice",
    "--score forest logistic": "fourfold compare",
    "--pred forest": "looks like a score",
    "--score forest -o report.pdf": "Cannot tell the format",
    "--score forest -o nowhere/report.json": "does not exist",
    "--score forest --weight diagnosis": "line 2",
}


@pytest.mark.parametrize("flags", MISTAKES)
def test_bad_input_exits_2_with_a_remedy(cli, flags):
    status, out, err = cli("report", *JOB, *flags.split())
    assert (status, out) == (2, "")
    assert MISTAKES[flags] in err


def test_a_late_third_class_is_placed_by_file_and_line(cli, write):
    err = cli("report", write("label,score\n" + "0,0.1\n1,0.9\n" * 500 + "2,0.5\n"))[2]
    assert "Column 'label' holds 2, a third class, at rows.csv, line 1002" in err


def test_output_never_replaces_an_input(cli, write):
    rows = write('[{"label": 0, "score": 0.1}, {"label": 1, "score": 0.9}]', "rows.json")
    assert cli("report", rows, "-o", rows)[0] == cli("report", "*.json", "-o", rows)[0] == 2
    assert cli("report", rows, "-o", "out.json")[0] == 0
    assert (len(json.loads(Path(rows).read_text())), strict(Path("out.json").read_text())["rows"]) == (2, 2)


def test_labels_stay_text(cli, write):
    labels = ["\x1b[2J[bold]a", "b\u202e\x07", "长" * 60]
    rows = write("label,pred\n" + "".join(f"{a},{b}\n" for a in labels for b in labels))
    out = cli("report", rows, "--truth", "label", "--by", "label")[1]
    assert "[bold]" in out
    assert all(line.isprintable() and len(line) + line.count("长") <= 80 for line in out.splitlines())


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--min recall=0.8", 0),
        ("--min recall=0.8 --max fnr=0.001", 1),
        ("--min recall=0.94", 3),
        ("--min recall=0.94 --inconclusive pass", 0),
        ("--min recal=0.8", 2),
        ("--min recall>=0.8", 0),
        ("--min recall<=0.8", 2),
        ("--max-drop roc_auc=0.01", 2),
        ("--baseline naive_bayes --max-drop roc_auc=0.02", 0),
    ],
)
def test_the_gates_exit_status(cli, flags, status):
    assert cli("check", *JOB, "--score", "logistic", *flags.split())[0] == status


def test_compare_writes_the_json_of_the_interface(cli):
    result = strict(cli("compare", *JOB, "--score", "forest", "--score", "logistic", "--json")[1])
    assert list(result["models"]) == ["forest", "logistic"]
    assert {"differences", "dominance", "groups", "notes"} < result.keys()
    fields = {"model", "baseline", "metric", "value", "low", "high", "p_value", "p_adjusted", "method", "verdict"}
    assert fields < result["differences"][0].keys()


def test_help_version_and_catalogue(cli):
    assert subprocess.run([*COMMAND, "--version"], capture_output=True, text=True).stdout.split() == [
        "fourfold",
        ff.__version__,
    ]
    assert (
        "examples:\n  fourfold report"
        in subprocess.run([*COMMAND, "report", "--help"], capture_output=True, text=True).stdout
    )
    assert "tp / (tp + fn)" in cli("metrics")[1]
    assert strict(cli("metrics", "tpr", "--json")[1])[0]["name"] == "recall"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")
def test_a_closed_pipe_and_an_interrupt_end_quietly():
    closed = subprocess.Popen([*COMMAND, "metrics"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    closed.stdout.close()
    assert (closed.stderr.read(), closed.wait()) == (b"", 141)
    waiting = subprocess.Popen(
        [*COMMAND, "report", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    waiting.stdin.write(b"label,score\n" + b"0,0.5\n" * 100_000)  # more than a pipe holds, so it is being read
    waiting.stdin.flush()
    waiting.send_signal(signal.SIGINT)
    assert (waiting.communicate()[1], waiting.returncode) == (b"", 130)


def test_a_threshold_for_each_model(cli):
    out = cli("compare", *JOB, "--score", "forest", "logistic", "--threshold", 0.3, "--threshold", 0.6, "--json")[1]
    assert [each["threshold"] for each in strict(out)["models"].values()] == [0.3, 0.6]
