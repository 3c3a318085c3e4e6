"""Results arrive whole or the command fails, and a user's file is never replaced."""

import errno
import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from inkcell.rtl.cores import LEARNERS
from inkcell.rtl.ip.output import check_folder, write_folder
from inkcell.scripts.cli import main
from inkcell.scripts.console import _STEPS

LABELS = "0\n1\n" * 10


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("1.5,2\n80,90\n" * 10)


def cluster(*options):
    return main(["cluster", "data.csv", *options])


@pytest.mark.parametrize("mine", ["notes", "512\n498\n", LABELS])
def test_a_user_s_file_is_kept_however_it_looks(capsys, mine):
    Path("adc.txt").write_text(mine)
    Path("link.txt").symlink_to("adc.txt")
    assert [cluster("-o", "adc.txt"), cluster("-o", "link.txt"), main(["fit", "data.csv", "-o", "adc.txt"])] == [2] * 3
    assert capsys.readouterr().err.count("was not written by inkcell") == 3
    assert Path("adc.txt").read_text() == mine


@pytest.mark.parametrize("name", ["labels.txt", "new/folder/labels", "tab\tand\nline ü"])
def test_labels_replace_earlier_labels_until_the_user_changes_them(name):
    assert [cluster("-k", "1", "-o", name), cluster("-o", name), cluster("-o", name)] == [0, 0, 0]
    assert Path(name).read_text() == LABELS
    Path(name).write_text("512\n498\n")
    assert cluster("-o", name) == 2
    assert Path(name).read_text() == "512\n498\n"


def test_an_empty_file_is_filled_and_a_fit_is_not_replaced_by_labels():
    Path("scratch").touch()
    assert [main(["fit", "data.csv", "-o", "scratch"]) for _ in range(2)] == [0, 0]
    fit = Path("scratch").read_bytes()
    assert cluster("-o", "scratch") == 2
    assert Path("scratch").read_bytes() == fit


def test_writers_in_one_folder_keep_each_other_s_records():
    names = [f"{number}.txt" for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: write_folder(Path("out"), {name: name}), names))
    check_folder(Path("out"), names)
    assert [Path("out", name).read_text() for name in names] == names


class Disk(io.RawIOBase):
    """Takes seven bytes at a time, until it has no room."""

    def __init__(self, room, error=errno.ENOSPC):
        self.held, self.room, self.error = b"", room, error

    def writable(self):
        return True

    def write(self, data):
        if len(self.held) >= self.room:
            raise OSError(self.error, os.strerror(self.error))
        self.held += bytes(data[:7])
        return len(data[:7])


@pytest.mark.parametrize(
    ("disk", "status", "message"),
    [
        (Disk(1000), 0, ""),
        (Disk(10), 2, "inkcell: cannot write to standard output: No space left on device\n"),
        (Disk(10, errno.EPIPE), 141, ""),
    ],
)
def test_unbuffered_output_is_whole_or_the_command_fails(capsys, monkeypatch, disk, status, message):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(disk, write_through=True))
    assert (cluster(), capsys.readouterr().err) == (status, message)
    assert (disk.held.decode() == LABELS) == (status == 0)


def test_closed_output(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert (cluster(), capsys.readouterr().err) == (2, "inkcell: standard output is closed\n")
    assert cluster("-o", "labels.txt") == 0


def program(body, **streams):
    """Runs `body` as a command of its own process."""
    text = "\n".join(
        [
            "import ctypes, signal, sys, time",
            "from inkcell.scripts import cli, console",
            "@cli.app.command()",
            "def trial():",
            *(f"    {line}" for line in body.splitlines()),
            "cli.start()",
        ]
    )
    return subprocess.run([sys.executable, "-c", text, "trial"], stderr=subprocess.PIPE, text=True, **streams)


@pytest.mark.parametrize(
    "body",
    [
        # As numba does, when the interrupt comes while a kernel's result is boxed.
        "try: signal.raise_signal(signal.SIGINT)\nexcept KeyboardInterrupt: raise SystemError from None",
        # As LLVM's callbacks do, while a kernel is compiled.
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()\nfor _ in range(600): time.sleep(0.05)",
    ],
)
def test_ctrl_c_inside_compiled_code_ends_the_command_quietly(body):
    result = program(body, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert (result.returncode, result.stderr) == (130, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gets_one_line_even_as_python_exits():
    with Path("/dev/full").open("w") as full:
        result = program("console.say('label')", stdout=full)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_the_progress_bar_has_words_for_every_phase_of_every_core():
    assert {phase for kind in LEARNERS for phase in kind.phases} <= set(_STEPS)
