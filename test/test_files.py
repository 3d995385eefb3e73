import errno
import os

import pytest

from siamhsft_ros.core.files import replacing


def write(path, text="new"):
    with replacing(path) as scratch:
        scratch.write_text(text)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_written_through_and_the_mode_stays(link, tmp_path):
    real, other = tmp_path / "real", tmp_path / "other"
    real.write_text("the earlier one")
    real.chmod(0o640)
    link(real, other)
    write(other)
    assert real.read_text() == "new" and real.samefile(other) and real.stat().st_mode & 0o777 == 0o640


def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert reader.read() == "new" and pipe.is_fifo()


def test_a_descriptor_opened_by_the_shell_keeps_what_it_holds(tmp_path):
    (log := tmp_path / "log").write_text("old ")
    with log.open("a") as file:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{file.fileno()}")
        write(tmp_path / "stdout")
    assert log.read_text() == "old new"


def test_a_failed_write_is_named_and_leaves_the_earlier_file(tmp_path):
    write(path := tmp_path / ("a" * 250), "old")
    with pytest.raises(OSError, match=path.name), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
