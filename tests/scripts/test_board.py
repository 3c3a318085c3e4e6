"""The commands that work on a board, against virtual ones."""

import numpy as np
import pytest
from inkcell.fpga import VirtualBoard
from inkcell.reference import SCA, Fit
from inkcell.scripts.cli import main
from jobs import WIDE_LATTICE
from sklearn.datasets import make_blobs

X = make_blobs(60, 2, centers=3, center_box=(-30, 30), random_state=3)[0]
WORDS = {name: getattr(WIDE_LATTICE, name) for name in SCA().word_lengths}
MODEL = SCA(3, shape=10, **WORDS).fit_quietly(X)
LABELS = [*MODEL.labels_[:7], -1, *MODEL.labels_[7:]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("gap.npy", np.insert(X, 7, np.nan, axis=0))


def inkcell(capsys, command):
    assert main([*command.split(), "--allow-missing"]) == 0
    return capsys.readouterr().out


@pytest.mark.tools
def test_the_board_says_which_algorithm_the_parameters_are_for(capsys, monkeypatch):
    fits, fit = [], SCA.fit
    monkeypatch.setattr(SCA, "fit", lambda model, X, y=None: fits.append(len(X)) or fit(model, X))
    with VirtualBoard(WIDE_LATTICE) as board:
        options = f"gap.npy -k 3 --set shape=10 --backend board --port {board.port}"
        assert list(map(int, inkcell(capsys, f"cluster {options}").split())) == LABELS
        assert fits.count(len(X)) == 1
        inkcell(capsys, f"fit {options} -o learnt.npz")
        assert main(f"cluster {options} --records records.csv".split()) == 2
        assert "--send-records" in capsys.readouterr().err
    assert Fit.load("learnt.npz") == MODEL.freeze()


@pytest.mark.soak
def test_a_saved_fit_labels_alike_on_every_backend(capsys):
    MODEL.freeze().save("fit.npz")
    with VirtualBoard(Fit.load("fit.npz")) as board:
        on_board = f"--backend board --port {board.port}"
        for options in ("", "--backend rtl --core banks=1", on_board):
            assert list(map(int, inkcell(capsys, f"predict fit.npz gap.npy {options}").split())) == LABELS
        assert main(f"cluster gap.npy {on_board}".split()) == 2
    assert "a labeller alone" in capsys.readouterr().err
    assert inkcell(capsys, "verify fit.npz gap.npy --bench core") == "core: passed\n"
