"""The PYNQ driver, on the compiled simulator."""

import numpy as np
import pytest
from inkcell.reference import SCA, HiDUALM, Status
from inkcell.rtl import image_file
from jobs import ODD_CORE, SERIAL_LATTICE, WIDE_LATTICE
from pynq_board import pynq_driver
from soc_jobs import LEARNER, POINTS, READINGS, REGRESSOR, TARGETS, two_fits
from sparse_jobs import ODD_SPARSE
from stream_jobs import tracker_of


def test_it_fits_and_labels_in_packets_that_the_length_register_holds(tmp_path):
    module, overlay = pynq_driver(tmp_path, LEARNER, length_bits=8)
    driver, model = module.Driver(overlay), LEARNER.with_parameters(n_clusters=2).fit_quietly(READINGS)
    words = driver.scale(READINGS)
    with pytest.raises(module.CoreError, match="NOT_FITTED"):
        driver.predict(words)
    assert driver.fit(words, wanted_clusters=2) == model.status_
    assert driver.predict(words).tolist() == model.labels_.tolist()
    assert overlay.dma.sendchannel.lengths == [42 * 6, 19 * 6] * 2

    for bad, error, match in [
        (lambda: driver.fit(words, wanted_clusters=65), module.CoreError, "REFUSED"),
        (lambda: driver.fit(words, shape=[9, 9, 9]), module.CoreError, "BAD_SETTING"),
        (lambda: driver.fit(words, clusters=2), TypeError, "clusters is no setting"),
        (lambda: driver.fit(words, seed=-1), ValueError, "whole numbers"),
        (lambda: driver.fit(READINGS + 5.5), ValueError, "whole numbers"),
        (lambda: driver.fit(words[:0]), ValueError, "one or more points"),
        (lambda: driver.scale(READINGS[:, :2]), ValueError, "of 3 features"),
    ]:
        with pytest.raises(error, match=match):
            bad()
    overlay.dma.sendchannel.work, driver.timeout = lambda channel: None, 0
    with pytest.raises(TimeoutError):
        driver.fit(words)


@pytest.mark.soc
@pytest.mark.parametrize(
    "options",
    [
        {"capacity": WIDE_LATTICE, "input_range": (-60, 60)},
        {"capacity": SERIAL_LATTICE, "input_range": (-60, 60), "samples": "signed", "input_step": 1, "max_steps": 3},
    ],
)
def test_packets_fill_whole_beats_and_samples_may_be_negative(tmp_path, options):
    readings = READINGS[:, :2] - 60
    model = LEARNER.with_parameters(shape=(6, 5), **options).fit_quietly(readings)
    module, overlay = pynq_driver(tmp_path, model, length_bits=7)
    driver = module.Driver(overlay)
    words = readings if model.samples else driver.scale(readings)
    assert driver.fit(words) == model.status_
    assert driver.predict(words).tolist() == model.labels_.tolist()


@pytest.mark.soc
def test_hidualm_takes_its_settings_and_another_number_of_clusters(tmp_path):
    words = {"input_bits": 6, "ink_bits": 5, "input_range": (0, 120)}
    model = HiDUALM(3, **words, resolution=20, max_points=40, capacity=ODD_CORE).fit(READINGS)
    module, overlay = pynq_driver(tmp_path, model)
    driver = module.Driver(overlay)
    for changes, expected in [({}, model), ({"wanted_clusters": 2}, model.with_parameters(n_clusters=2).fit(READINGS))]:
        assert driver.fit(driver.scale(READINGS), **changes) == expected.status_
        assert driver.predict(driver.scale(READINGS)).tolist() == expected.labels_.tolist()


@pytest.mark.soc
def test_a_fit_gives_its_records(tmp_path):
    model = SCA(cell_size=15, min_points=3, input_bits=9, input_range=(0, 120), capacity=ODD_SPARSE).fit(READINGS)
    module, overlay = pynq_driver(tmp_path, model)
    driver = module.Driver(overlay)
    assert driver.fit(driver.scale(READINGS)) == Status.OK and len(driver.records) > 1
    for name in ("count", "centre", "low", "high"):
        assert np.array_equal(driver.records[name], getattr(model.records_, f"{name}s"))
    assert (driver.fit(driver.scale(READINGS), send_records=0), driver.records) == (Status.OK, None)


@pytest.mark.soc
def test_a_regressor_gives_the_model_s_values(tmp_path):
    module, overlay = pynq_driver(tmp_path, REGRESSOR)
    driver, model = module.Driver(overlay), REGRESSOR.with_parameters().fit_quietly(READINGS, TARGETS)
    assert driver.fit(driver.scale(READINGS), driver.targets(TARGETS)) == Status.OK
    assert driver.values(driver.predict(driver.scale(READINGS))).tolist() == model.predict(READINGS).tolist()


@pytest.mark.soc
@pytest.mark.parametrize("regresses", [False, True])
def test_a_labeller_takes_another_fit_with_its_scaling(tmp_path, regresses):
    first, second = two_fits()
    if regresses:
        models = (REGRESSOR.with_parameters(output_range=None, input_range=None) for _ in range(2))
        first, second = (model.fit(POINTS[n:37], POINTS[n:37, n]).freeze() for n, model in enumerate(models))
    module, overlay = pynq_driver(tmp_path, first, core=first)
    driver = module.Driver(overlay)

    def predict():
        outputs = driver.predict(driver.scale(POINTS))
        return (driver.values(outputs) if regresses else outputs).tolist()

    assert predict() == first.predict(POINTS).tolist()
    image = image_file(second, first.core_capacity())
    with pytest.raises(module.CoreError, match="BAD_ARGUMENT"):
        driver.load(image[:-4])
    driver.load(image)
    assert predict() == second.predict(POINTS).tolist()


@pytest.mark.soc
def test_a_stream_gives_labels_and_records(tmp_path):
    module, overlay = pynq_driver(tmp_path, tracker_of("sparse", lockstep=True), length_bits=8)
    driver, tracker = module.Driver(overlay), tracker_of("sparse")
    with pytest.raises(ValueError, match="61 points do not make 1 packets of 1 to 255 bytes"):
        driver.update(driver.scale(READINGS))
    driver.start(frame_packets=2)
    for frame in range(3):
        expected, (labels, header, records) = (
            tracker.update(READINGS + frame),
            driver.update(driver.scale(READINGS + frame)),
        )
        assert labels.tolist() == expected.labels.tolist() and header["frame"] == frame
        assert records["identity"].tolist() == expected.clusters.identities.tolist()
        assert records["high"].tolist() == expected.clusters.in_words.highs.tolist()
    assert len(records) > 1 and driver.counters()["frames"] == 3
    driver.stop()
    with pytest.raises(RuntimeError, match="has stopped"):
        driver.update(READINGS[1:])
