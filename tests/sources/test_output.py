import errno
import os
import signal
import subprocess
import sys

import pytest

from fourfold.errors import InputError
from fourfold.output import write_whole, writing_whole


@pytest.fixture(autouse=True, params=["unnamed", "named"])
def drafts(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


def test_a_new_file_has_ordinary_permissions(tmp_path):
    (tmp_path / "ordinary").touch()
    write_whole(tmp_path / "report", "да\n")
    assert (tmp_path / "report").read_bytes() == "да\n".encode()
    assert (tmp_path / "report").stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_replacing_keeps_links_and_permissions(tmp_path):
    (tmp_path / "report").touch(0o600)
    (tmp_path / "latest").symlink_to("report")
    write_whole(tmp_path / "latest", b"new")
    assert (tmp_path / "report").read_bytes() == b"new"
    assert (tmp_path / "report").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), InputError)],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(failure, raised, tmp_path):
    (tmp_path / "report").write_text("old")

    def fail_midway():
        with writing_whole(tmp_path / "report") as stream:
            stream.write(b"half")
            raise failure

    with pytest.raises(raised):
        fail_midway()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report", "old")]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_overwritten(link, tmp_path):
    (tmp_path / "input").write_text("rows")
    link(tmp_path / "input", tmp_path / "other")
    with pytest.raises(InputError, match="it is the input file"):
        write_whole(tmp_path / "other", "report", inputs=[tmp_path / "input"])
    assert (tmp_path / "input").read_text() == "rows"


def test_the_file_on_standard_input_is_an_input(tmp_path):
    (tmp_path / "in.json").write_text(rows := '[{"y": 0, "p": 0}, {"y": 1, "p": 1}]')
    command = [sys.executable, "-m", "fourfold", "report", "-", "--truth=y", "--pred=p", "-o", tmp_path / "in.json"]
    with open(tmp_path / "in.json") as stream:
        done = subprocess.run(command, stdin=stream, capture_output=True, text=True)
    assert (done.returncode, (tmp_path / "in.json").read_text()) == (2, rows)
    assert "the input file on standard input" in done.stderr


KILLED = """
import os, signal, sys
from fourfold.output import writing_whole
with writing_whole(sys.argv[1]) as stream:
    stream.write(bytes(100_000))
    os.kill(os.getpid(), signal.SIGTERM)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs files without a name")
def test_a_killed_writer_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "state").write_text("old")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "state"]).returncode == -signal.SIGTERM
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("state", "old")]


def test_folders(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        write_whole(tmp_path / "absent" / "report", "")
    with pytest.raises(InputError, match="names a folder"):
        write_whole(tmp_path, "")
