"""The interactive figures, without a browser."""

import inspect
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest

from probfc import interactive
from probfc.interactive.sliders import PANELS, Choice


def defaults(panel):
    return {name: p.default for name, p in inspect.signature(panel.draw).parameters.items()}


@pytest.mark.parametrize("name", PANELS)
def test_every_control_matters_at_each_of_its_ends(name):
    panel, open_figures = PANELS[name], plt.get_fignums()
    assert panel.draw()._repr_png_().startswith(b"\x89PNG")
    for key, control in panel.controls.items():
        ends = control.options if isinstance(control, Choice) else (control.low, control.high)
        readouts = {repr(panel.draw(**{key: end})) for end in ends}
        assert len(readouts) == len(ends)
        assert not any("nan" in readout for readout in readouts)
    assert plt.get_fignums() == open_figures


@pytest.mark.parametrize("tau", [0.05, 0.5, 0.85])
def test_the_jump_lands_where_the_slope_changes_sign(tau):
    q = PANELS["pinball"].buttons["jump to the minimum"]({"tau": tau})["q"]
    left, best, right = (interactive.pinball(tau, q + d).readout for d in (-0.05, 0, 0.05))
    assert left["slope"] < 0 < best["slope"]
    assert best["mean loss"] < min(left["mean loss"], right["mean loss"])
    assert (right["mean loss"] - best["mean loss"]) / 0.05 == pytest.approx(best["slope"])


def test_presets_show_the_faults_that_they_name():
    panel = PANELS["calibration"]
    shown = {label: panel.draw(**press({})).readout for label, press in panel.buttons.items()}
    verdicts = [readout["PIT says"] for readout in shown.values()]
    assert verdicts == ["calibrated", "too narrow", "too wide", "too high", "calibrated"]
    assert min(shown, key=lambda label: shown[label]["mean CRPS"]) == "right"


def test_the_forms_of_the_crps_agree():
    assert list(interactive.crps().readout.values()) == pytest.approx([0.478549] * 4, abs=1e-4)
    for press in PANELS["crps"].buttons.values():
        first, *others = interactive.crps(**press({})).readout.values()
        assert others == pytest.approx([first] * 3, rel=1e-3)


def test_a_jump_breaks_the_static_bands():
    assert interactive.split_conformal(noise="steady").readout["test coverage"] > 0.8
    assert interactive.split_conformal(noise="jumping").readout["test coverage"] < 0.55
    assert interactive.split_conformal(alpha=0.18, n=149).readout["rank k"] == 123


@pytest.mark.parametrize("name", ["split_conformal", "aci", "gp"])
def test_new_noise_is_new(name):
    panel = PANELS[name]
    (press,) = panel.buttons.values()
    assert panel.draw(**press(defaults(panel)))._repr_png_() != panel.draw()._repr_png_()


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="choose one of.*pinball"):
        interactive.explore("pinbal")
    with pytest.raises(ValueError, match="kernel is 'rbf'.*RBF"):
        interactive.gp("rbf")


def test_import_needs_neither_widgets_nor_matplotlib():
    code = "import sys, probfc.interactive, probfc.exercises; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ipywidgets", "IPython", "matplotlib", "sklearn"} & set(loaded)
