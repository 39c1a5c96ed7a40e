import errno
import os

import pytest

from fourfold.errors import InputError
from fourfold.output import write_whole, writing_whole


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


def test_folders(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        write_whole(tmp_path / "absent" / "report", "")
    with pytest.raises(InputError, match="names a folder"):
        write_whole(tmp_path, "")
