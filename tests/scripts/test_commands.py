import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from inkcell.reference import SCA, Fit, HiDUALM
from inkcell.reference.config import PRESETS, load_config
from inkcell.rtl.devices import DEVICES
from inkcell.rtl.ip.folder import ip_names
from inkcell.scripts import cli, run
from inkcell.scripts.cli import main
from inkcell.scripts.reading.dataset import load_dataset
from inkcell.sim import quantisation_error, tune
from PIL import Image
from reports import report_of
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

IRIS = load_iris().data
RESULTS = ["fit.npz", "inkcell.toml", *sorted(f"ip/{name}" for name in ip_names("inkcell_hidualm"))]
RESULTS += ["labels.csv", "records.csv", "report.html", "summary.json"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("iris.csv", IRIS, delimiter=",", header="a,<script>b</script>,$c_{,d", comments="")


def inkcell(command):
    return main(command.split())


def visible_files(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("[!.]*") if path.is_file())


@pytest.fixture
def fits_of_iris(monkeypatch):
    """The arithmetic of each."""
    fits, learn = [], HiDUALM._learn

    def noted(model, data):
        if np.array_equal(data, IRIS):
            fits.append(model.arithmetic)
        learn(model, data)

    monkeypatch.setattr(HiDUALM, "_learn", noted)
    return fits


def test_run_fits_once_and_leaves_results_that_repeat_the_run(capsys, fits_of_iris):
    assert inkcell("run iris.csv -k 3 -o out") == 0
    assert fits_of_iris == ["fixed", "float"]
    assert visible_files("out") == RESULTS
    labels = HiDUALM(3).fit_predict(IRIS).tolist()
    assert np.loadtxt("out/labels.csv", skiprows=1).tolist() == labels
    summary = json.loads(Path("out/summary.json").read_text())
    assert (summary["n_points"], summary["n_clusters"], summary["bit_exact"]) == (150, 3, True)
    assert summary["cycles"] == sum(summary["phase_cycles"].values()) > 0
    assert summary["ari_fixed_vs_float"] > 0.9
    assert Fit.load("out/fit.npz").predict(IRIS).tolist() == labels
    records = np.loadtxt("out/records.csv", delimiter=",", skiprows=1)
    assert (summary["records_from"], records[:, 1].sum()) == ("model", 150)
    assert records[0, 2::3] == pytest.approx(IRIS[:50].mean(axis=0), abs=1e-3)

    report = Path("out/report.html").read_text()
    assert "The table that labels: prototypes" in report
    assert "<script>" not in report
    assert "&lt;script&gt;b" in report
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', report)} == {"data:"}

    # The saved ranges follow their columns, whatever the order in the file.
    np.savetxt("mirrored.csv", IRIS[:, ::-1], delimiter=",", header="d,$c_{,<script>b</script>,a", comments="")
    capsys.readouterr()
    assert inkcell("cluster mirrored.csv --config out/inkcell.toml --backend rtl") == 0
    assert list(map(int, capsys.readouterr().out.split())) == labels
    assert inkcell("generate out/inkcell.toml -o again") == 0
    assert all(Path("again", name).read_bytes() == Path("out/ip", name).read_bytes() for name in visible_files("again"))


def test_run_fails_if_one_label_differs_and_may_replace_its_own_files(monkeypatch):
    def one_wrong(*arguments, simulate=run.simulate_fitted, **options):
        result = simulate(*arguments, **options)
        return replace(result, labels=result.labels + (np.arange(len(result.labels)) == 0))

    Path("one.csv").write_text("1,2,3,4\n")
    assert inkcell("run one.csv -o out") == 0
    monkeypatch.setattr(run, "simulate_fitted", one_wrong)
    assert inkcell("run example:iris -o out") == 1
    assert json.loads(Path("out/summary.json").read_text())["bit_exact"] is False


@pytest.fixture
def gaps():
    """Iris as gaps.csv, with two more rows that have a missing value. Gives each flower's row."""
    rows = np.column_stack([IRIS, load_iris().target])
    rows = np.insert(rows, [0, 70], [[np.nan, 1, 1, 1, 0], [1, 1, 1, np.nan, 1]], axis=0)
    np.savetxt("gaps.csv", rows, delimiter=",", header="Id,b,c,Iq,kind", comments="")
    return np.flatnonzero(~np.isnan(rows).any(axis=1))


@pytest.mark.tools
def test_run_with_the_lattice_an_animation_and_gaps(capsys, monkeypatch, gaps):
    labels = np.full(152, -1)
    labels[gaps] = SCA(3).fit_predict(IRIS[:, [0, 3]])
    fits, fit = [], SCA.fit
    monkeypatch.setattr(SCA, "fit", lambda model, X, y=None: fits.append((model.arithmetic, len(X))) or fit(model, X))
    assert inkcell("run gaps.csv -a sca -k 3 --columns Id,Iq --allow-missing --animate -o out") == 0
    assert np.loadtxt("out/labels.csv", skiprows=1).tolist() == labels.tolist()
    assert json.loads(Path("out/summary.json").read_text())["n_missing"] == 2
    assert fits.count(("fixed", 150)) == 1
    assert Image.open("out/run.gif").n_frames > 5
    assert all(
        words in Path("out/report.html").read_text() for words in ("Persistence", "The table that labels: cells")
    )
    capsys.readouterr()
    # A column named Id is left out unless it is asked for, as both of these files do.
    for command in ("cluster gaps.csv --config out/inkcell.toml", "predict out/fit.npz gaps.csv"):
        assert inkcell(f"{command} --allow-missing") == 0
        assert list(map(int, capsys.readouterr().out.split())) == labels.tolist()
    assert inkcell("fit gaps.csv -a sca -k 3 --columns Id,Iq --allow-missing --backend rtl -o learnt.npz") == 0
    assert Fit.load("learnt.npz") == Fit.load("out/fit.npz")
    assert inkcell("run out/labels.csv -a sca --columns label -o out") == 2
    assert "is an input" in capsys.readouterr().err


def test_quantise_and_tune_name_rows_by_their_place_in_the_file(gaps):
    data = "gaps.csv --columns Id,b,c,Iq --truth kind --allow-missing -j 1 -k 9"
    assert inkcell(f"quantise {data} --set input_bits=4 --input-bits 16 --ink-bits 8 --rounding nearest -o out") == 0
    changed = quantisation_error(HiDUALM(9, input_bits=4), IRIS).changed
    assert json.loads(Path("out/quantise.json").read_text())["changed_rows"] == gaps[changed].tolist() != []
    assert inkcell(f"tune {data} --trials 2 -o out") == 0
    held_out = tune(HiDUALM(3), IRIS, load_iris().target, trials=1, n_jobs=1).held_out_rows
    assert json.loads(Path("out/tune.json").read_text())["held_out_rows"] == gaps[held_out].tolist()


def test_the_report_describes_rules_where_they_label():
    data = load_dataset("iris.csv")
    model = HiDUALM(3, table="rules").fit(data.points)
    report = report_of(data, model)
    assert f"{len(model.table_.levels)} zoom level(s), which lead to {model.n_leaves_} leaves" in report
    assert "The labels come from the" not in report


def test_the_help_names_every_preset():
    named = re.split(", | or ", cli._CONFIG.partition(": ")[2].removesuffix("."))
    assert {name.replace("BOARD", board) for name in named for board in DEVICES} == set(PRESETS)


def test_an_input_range_can_be_set(capsys):
    assert inkcell("cluster iris.csv -k 3 --set input_range=0,4") == 0
    assert list(map(int, capsys.readouterr().out.split())) == HiDUALM(3, input_range=(0, 4)).fit_predict(IRIS).tolist()


def test_cluster_in_float_to_a_file():
    assert inkcell("cluster iris.csv -k 3 --backend float --set linkage=complete -o labels.txt") == 0
    wanted = HiDUALM(3, arithmetic="float", linkage="complete").fit_predict(IRIS)
    assert np.loadtxt("labels.txt").tolist() == wanted.tolist()


@pytest.mark.parametrize(("options", "second"), [("", "ink_bits"), ("-a sca --columns a,d", "temperature_bits")])
@pytest.mark.tools
def test_quantise_recommends_words_that_meet_the_target(capsys, options, second):
    sweep = f"--input-bits 4,15-16 --{second.replace('_', '-')} 4,12 --jobs 1"
    assert inkcell(f"quantise iris.csv -k 3 {options} {sweep} --target-ari 0.9 -o out") == 0
    results = json.loads(Path("out/quantise.json").read_text())
    assert len(results["sweep"]) == 12
    assert f"Build input_bits = {results['recommended']['input_bits']}" in capsys.readouterr().out
    model = load_config("out/inkcell.toml").model
    assert getattr(model, second) == getattr(model.capacity, second) == results["recommended"][second]
    points = IRIS[:, [0, 3]] if options else IRIS
    exact = model.with_parameters(arithmetic="float").fit_predict(points)
    assert adjusted_rand_score(exact, model.fit_quietly(points).labels_) >= 0.9
    page = Path("out/quantise.html").read_text()
    assert page.count('.pdf" href="data:application/pdf') == page.count('.svg" href="data:image/svg+xml') == 5


def test_quantise_fails_if_nothing_meets_the_target(capsys):
    assert inkcell("quantise iris.csv -k 9 --input-bits 4 --ink-bits 2 -j 1 --target-ari 0.99 -o out") == 1
    assert "No word lengths meet ARI 0.99" in capsys.readouterr().out
    assert visible_files("out") == ["quantise.html", "quantise.json"]


def test_tune_writes_parameters_that_give_its_score(capsys):
    assert inkcell("tune example:iris --set resolution=50 --trials 40 -j 1 -o out") == 0
    results, model = json.loads(Path("out/tune.json").read_text()), load_config("out/inkcell.toml").model
    assert f"{results['tuned_ari']:.3f} tuned, {results['held_out_ari']:.3f} on unseen" in capsys.readouterr().out
    assert adjusted_rand_score(load_iris().target, model.fit_predict(IRIS)) == pytest.approx(results["tuned_ari"])
    assert model.resolution == 50


def test_verify_saves_waveforms(capsys):
    assert inkcell("verify hidualm-paper iris.csv --rows 20 --bench ids --waves waves") == 0
    assert capsys.readouterr().out == "ids: passed\n"
    assert Path("waves/ids.fst").stat().st_size > 1000


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run missing.csv -o out", "missing.csv: No such file"),
        ("run example:cats -o out", "iris, wine"),
        ("run iris.csv -k 0 -o out", "n_clusters must be"),
        ("run iris.csv -k three -o out", "-k"),
        ("run iris.csv", "-o"),
        ("run iris.csv -a kmeans -o out", "-a must be"),
        ("run iris.csv --truth species -o out", "no column is named 'species'"),
        ("run iris.csv --config missing.toml -o out", "missing.toml: no such file"),
        ("run iris.csv --set threshold=2 -o out", "threshold must be"),
        ("run iris.csv --set treshold=0 -o out", "did you mean threshold?"),
        ("run iris.csv --set linkage=complete -o out", "linkage='complete' is for the model only"),
        ("run iris.csv -o iris.csv", "is not a folder"),
        ("run example:wine -a sca -o out", "use HiDUALM"),
        ("run iris.csv --config sca-paper -o out", "n_clusters must be given"),
        ("run iris.csv --config sca-paper -a hidualm -o out", "is for sca"),
        ("run iris.csv -a sca --set schedule=sequential -o out", "schedule='sequential' is for the model only"),
        ("run iris.csv --animate -o out", "needs -a sca"),
        ("run iris.csv --cell-size 0 -o out", "cell_size must be a number above 0"),
        ("run iris.csv --cell-size=-1 -o out", "cell_size must be a number above 0"),
        ("run iris.csv --cell-size 1,1,nan,1 -o out", "cell_size must be a number above 0"),
        ("run iris.csv --cell-size 1m -o out", "cell_size must be a number above 0"),
        ("run iris.csv --cell-size 1,2 -o out", "cell_size has 2 values, but the data has 4 columns"),
        ("run iris.csv --cell-size 1e-9 -o out", "cell_size 1e-09 is too fine"),
        ("run iris.csv --cell-size 1 -a hidualm -o out", "are for sca, but -a is hidualm"),
        ("run iris.csv --cell-size 1 --config hidualm-paper -o out", "but hidualm-paper is for hidualm"),
        ("run iris.csv --cell-size 1 -k 3 -o out", "n_clusters cannot be used with cell_size"),
        ("run iris.csv --cell-size 1 --min-points 0 -o out", "min_points must be"),
        ("run iris.csv --cell-size 1 --period 0,9 -o out", "period has 2 values"),
        ("run iris.csv --cell-size 1 --animate -o out", "no cell size"),
        ("run iris.csv --period 360 -o out", "period needs a cell_size"),
        ("run iris.csv --max-distance 0 -o out", "max_distance must be"),
        ("run iris.csv --max-distance 1,2 -o out", "max_distance has 2 distances"),
        ("cluster iris.csv --records iris.csv", "is an input"),
        ("cluster iris.csv --records -", "--records must name a file"),
        ("cluster iris.csv --records both -o both", "name the same file"),
        ("cluster iris.csv --records r.csv --backend float", "need fixed point"),
        ("quantise iris.csv --cell-size 1 --temperature-bits 8 -o out", "is not for sparse cells"),
        ("cluster iris.csv --noise 0", "needs --truth"),
        ("cluster example:iris --noise 7", "has no such class"),
        ("bench iris.csv", "needs --cell-size"),
        ("bench iris.csv --suite lidar", "not both"),
        ("bench --suite wide --cell-size 1", "are for DATA"),
        ("bench --rows 1000 --radius 0", "--radius must be"),
        ("cluster iris.csv -o iris.csv", "is an input"),
        ("cluster iris.csv --decimal x", "--decimal must be"),
        ("cluster iris.csv --radix 16", "--radix must be"),
        ("cluster iris.csv --encoding klingon", "--encoding takes"),
        ("cluster iris.csv --set input_range=9,0", "low ≤ high"),
        ("fit iris.csv -o iris.csv", "is an input"),
        ("fit iris.csv -o -", "must name a file"),
        ("predict iris.csv iris.csv", "not a saved fit"),
        ("generate missing.npz -o out", "missing.npz: No such file"),
        ("generate sca-paper --core banks=1 -o out", "--core is for a fit"),
        ("cluster iris.csv --backend gpu", "--backend must be"),
        ("verify hidualm-paper --simulator vcs", "simulator must be"),
        ("verify hidualm-paper --bench all", "bench must be"),
        ("quantise iris.csv --target-ari 2 -o out", "--target-ari must be"),
        ("quantise iris.csv --input-bits 8-17 -o out", "lengths from 4 to 16"),
        ("quantise iris.csv --temperature-bits 8 -o out", "is not for hidualm"),
        ("quantise iris.csv --set linkage=complete -o out", "is for the model only"),
        ("tune iris.csv -o out", "--truth"),
        ("cluster iris.csv --set samples=signed", "takes whole numbers"),
        ("cluster iris.csv --backend board", "--port"),
        ("cluster iris.csv --backend board --port missing", "cannot open missing"),
        ("cluster iris.csv --config hidualm-icebreaker --set threshold=0.1", "needs the pipelined architecture"),
        ("build sca-paper --board pynq -o out", "--board must be"),
        ("build hidualm-paper --board icebreaker -o out", "LUTs, but the device has 5,280: lower distance_lanes"),
        ("build sca-icebreaker --board icebreaker --baud 2300000 -o out", "cannot make 2300000 baud"),
        ("build sca-arty-a7 --board arty-a7 --program -o out", "openFPGALoader"),
        ("generate hidualm-paper --block lattice -o out", "is part of sca"),
        ("generate hidualm-paper --name 3 -o out", "identifier"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(capsys, command, cause):
    assert inkcell(command) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err
    assert [path.name for path in Path().iterdir()] == ["iris.csv"]


def test_an_edited_result_is_kept_unless_it_is_the_command_s_own_configuration(capsys):
    command = "tune example:iris --trials 2 -j 1 -o out"
    assert inkcell(command) == 0
    edited = Path("out/inkcell.toml").read_text().replace("random_state = 0", "random_state = 5")
    Path("out/inkcell.toml").write_text(edited)
    assert inkcell(command) == 2
    assert Path("out/inkcell.toml").read_text() == edited
    assert inkcell(f"{command} --config out/inkcell.toml") == 0
    assert "random_state = 5" in Path("out/inkcell.toml").read_text()


@pytest.mark.tools
def test_bench_scores_every_clusterer_that_is_installed(capsys):
    assert inkcell("bench --rows 4000") == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "HiDUALM" in line or "KMeans" in line]
    assert len(rows) == 10
    assert all(float(row[-2]) > 0.99 for row in rows[:8] if "HiDUALM" in row)  # the last set's classes overlap


def test_bench_divides_a_build_s_simulated_cycles_by_its_fmax(capsys):
    Path("built").mkdir()
    assert inkcell("bench --build built") == 2
    Path("built/build.json").write_text(json.dumps({"algorithm": "sca", "fmax_mhz": 50, "core": {}}))
    assert inkcell("bench --build built --rows 1000") == 0
    *_, cycles, _, milliseconds, _, ari = capsys.readouterr().out.split()
    assert float(milliseconds) == round(int(cycles.replace(",", "")) / 50_000, 2) > 0
    assert float(ari) > 0.99


def test_run_refuses_a_folder_that_holds_someone_else_s_results(capsys):
    Path("labels.csv").write_text("mine")
    assert inkcell("run iris.csv -o .") == 2
    assert Path("labels.csv").read_text() == "mine"
