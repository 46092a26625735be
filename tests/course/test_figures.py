"""The interactive figures, without a browser."""

import inspect
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest

from probfc import interactive
from probfc.interactive.sliders import DEMOS, Choice


def defaults(demo):
    return {name: p.default for name, p in inspect.signature(demo.draw).parameters.items()}


@pytest.mark.parametrize("name", DEMOS)
def test_every_control_matters_at_each_of_its_ends(name):
    demo, open_figures = DEMOS[name], plt.get_fignums()
    assert demo.draw()._repr_png_().startswith(b"\x89PNG")
    for key, control in demo.controls.items():
        ends = control.options if isinstance(control, Choice) else (control.low, control.high)
        readouts = {repr(demo.draw(**{key: end})) for end in ends}
        assert len(readouts) == len(ends)
        assert not any("nan" in readout for readout in readouts)
    assert plt.get_fignums() == open_figures


@pytest.mark.parametrize("tau", [0.05, 0.5, 0.85])
def test_the_jump_lands_where_the_slope_changes_sign(tau):
    q = DEMOS["pinball"].buttons["jump to the minimum"]({"tau": tau})["q"]
    left, best, right = (interactive.pinball(tau, q + d).readout for d in (-0.05, 0, 0.05))
    assert left["slope"] < 0 < best["slope"]
    assert best["mean loss"] < min(left["mean loss"], right["mean loss"])
    assert (right["mean loss"] - best["mean loss"]) / 0.05 == pytest.approx(best["slope"])


def test_presets_show_the_faults_that_they_name():
    demo = DEMOS["calibration"]
    shown = {label: demo.draw(**press({})).readout for label, press in demo.buttons.items()}
    verdicts = [readout["PIT says"] for readout in shown.values()]
    assert verdicts == ["calibrated", "too narrow", "too wide", "too high", "calibrated"]
    assert min(shown, key=lambda label: shown[label]["mean CRPS"]) == "right"


def test_the_forms_of_the_crps_agree():
    assert list(interactive.crps().readout.values()) == pytest.approx([0.478549] * 4, abs=1e-4)
    for press in DEMOS["crps"].buttons.values():
        first, *others = interactive.crps(**press({})).readout.values()
        assert others == pytest.approx([first] * 3, rel=1e-3)


def test_a_jump_breaks_the_static_bands():
    assert interactive.split_conformal(noise="steady").readout["test coverage"] > 0.8
    assert interactive.split_conformal(noise="jumping").readout["test coverage"] < 0.55
    assert interactive.split_conformal(alpha=0.18, n=149).readout["rank k"] == 123


@pytest.mark.parametrize("name", ["split_conformal", "aci", "gp"])
def test_new_noise_is_new(name):
    demo = DEMOS[name]
    (press,) = demo.buttons.values()
    assert demo.draw(**press(defaults(demo)))._repr_png_() != demo.draw()._repr_png_()


@pytest.mark.parametrize("kernel", DEMOS["gp"].controls["kernel"].options)
@pytest.mark.parametrize("lengthscale", [0.05, 0.7, 2])
def test_the_bands_of_the_gp_stay_in_the_frame(kernel, lengthscale):
    for ax in interactive.gp(kernel, lengthscale, noise_std=0.01).figure.axes:
        low, high = ax.get_ylim()
        assert all(low < min(y) and max(y) < high for y in (c.get_ydata() for c in ax.lines))


def test_a_saved_notebook_has_a_still_in_place_of_the_widgets(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.append(bundle))
    interactive.explore("pinball")
    _, bundle = shown
    assert bundle["image/png"].startswith(b"\x89PNG")
    assert bundle["text/plain"] == repr(interactive.pinball())


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="choose one of.*pinball"):
        interactive.explore("pinbal")
    with pytest.raises(ValueError, match="kernel is 'rbf'.*RBF"):
        interactive.gp("rbf")


def test_import_needs_neither_widgets_nor_matplotlib():
    code = "import sys, probfc.interactive, probfc.exercises; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ipywidgets", "IPython", "matplotlib", "sklearn"} & set(loaded)
