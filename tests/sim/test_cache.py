import subprocess
import sys
import time
from pathlib import Path

import pytest
from inkcell.reference import InputError
from inkcell.sim.cache import cached


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("INKCELL_CACHE", str(tmp_path))
    return tmp_path


def slow_build(folder):
    with (folder.parent / "builds").open("a") as log:
        log.write("built\n")
    with (folder / "result").open("w") as result:
        result.write("first half, ")
        result.flush()
        time.sleep(0.3)
        result.write("second half")
    return folder / "result"


def fetch():
    return cached("txt", ["the same ingredients"], slow_build).read_text()


def test_two_runs_share_one_whole_build(cache):
    # Each says when it has started, and waits for the other.
    command = [sys.executable, "-uc", "from test_cache import fetch; print(); input(); print(fetch())"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    runs = [subprocess.Popen(command, cwd=Path(__file__).parent, **pipes) for _ in range(2)]
    assert [run.stdout.readline() for run in runs] == ["\n"] * 2
    for run in runs:
        print(file=run.stdin, flush=True)
    assert [run.communicate()[0] for run in runs] == ["first half, second half\n"] * 2
    assert (cache / "builds").read_text() == "built\n"


def test_ctrl_c_during_a_build_leaves_nothing_half_made(cache, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(time, "sleep", interrupt)
        fetch()
    assert [path for path in cache.iterdir() if path.is_dir() or path.suffix == ".txt"] == []
    assert fetch() == "first half, second half"


@pytest.mark.parametrize("name", ["file", "file/below", "/proc"])
def test_an_unusable_cache_is_named(cache, monkeypatch, name):
    (cache / "file").touch()
    monkeypatch.setenv("INKCELL_CACHE", str(cache / name))
    with pytest.raises(InputError, match="set INKCELL_CACHE to a writable folder"):
        fetch()
