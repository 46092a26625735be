"""Every public entry point gives the clean result, or an error that names the cause.

No call may crash inside another library, warn, change its arguments, or turn finite input into NaN.
Data that is awkward but legal must give numbers, so refusing it fails too. The entries and
the inputs are listed in tests/bad_input.
"""

import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import probfc as pf
from tests.bad_input import arguments
from tests.bad_input.entries import NO_INPUT, NORMAL, REPAIRED, RUN, Entry
from tests.bad_input.methods import ENTRIES, HOOKS, RIGHTLY_REFUSED
from tests.bad_input.outcomes import Refusal, attempt

LEARNERS = (*pf.ensemble.__all__, *set(pf.gp.__all__) - {"GP"}, "QuantileRegression")
FEW = ("list", "uint8", "nullable", "float32")  # the spellings that slow entries are tried on
SYNONYMS = dict.fromkeys(["y", "series", "history", "data"], "y|series|history|values") | {
    "x_cal": "x",
    "x1": "x1?",
    "x2": "x2?",
    "start": "start|lengthscale",
}


def assert_none(problems):
    found = list(problems)
    assert not found, "\n".join(found)


def same(result, expected, rtol=1e-6):
    if isinstance(result, Exception) or isinstance(expected, Exception):
        return False
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return result.shape == expected.shape and np.allclose(result, expected, rtol, rtol * size, True)


def sound(result):
    """Whether the result is a refusal, or numbers without NaN."""
    return (
        isinstance(result, Refusal) if isinstance(result, Exception) else not np.isnan(result).any()
    )


def accepted(name, result):
    """Whether the result is numbers without NaN, or one of the few refusals that are right."""
    if not isinstance(result, Refusal):
        return sound(result)
    return any(
        re.search(cause, str(result)) and re.search(names, name)
        for names, cause in RIGHTLY_REFUSED.items()
    )


def problems_with(label, entry, name, argument, clean):
    """Each way of giving one argument that went wrong, with what came of it."""

    def tried(ways):
        return {way: attempt(entry, **{name: value}) for way, value in ways.items()}

    ways = {k: v for k, v in arguments.spellings(argument).items() if k in FEW or not entry.slow}
    yield from ((way, r) for way, r in tried(ways).items() if not same(r, clean))
    for way, result in tried(arguments.columns(argument)).items():
        if not (same(result, clean) or (isinstance(result, Refusal) and accepted(label, result))):
            yield way, result
    yield from (
        (w, r) for w, r in tried(arguments.constants(argument)).items() if not accepted(label, r)
    )
    holes = tried(arguments.holes(argument))
    for way, result in holes.items():
        if isinstance(result, Exception) or not same(result, holes["NaN"]):
            yield way, result
    for way, result in tried(arguments.faults(argument)).items():
        named = re.search(rf"\b({SYNONYMS.get(name, name)})\b", str(result))
        if not (isinstance(result, Refusal) and named):
            yield way, result
    yield from ((way, r) for way, r in tried(arguments.oddities(argument)).items() if not sound(r))


@pytest.mark.parametrize("name", ENTRIES)
def test_any_input_gives_the_clean_result_or_names_the_cause(name):
    entry = ENTRIES[name]
    clean = attempt(entry)
    assert not isinstance(clean, Exception) and len(clean) and not np.isnan(clean).any()
    assert_none(
        f"{name}({key}: {way}) gave {result!r:.150}"
        for key, argument in entry.arguments.items()
        for way, result in problems_with(name, entry, key, argument, clean)
    )


def test_refusing_all_but_the_clean_input_does_not_pass():
    def fussy(y):
        return pf.scoring.pinball(y if y is arguments.OUTCOMES.clean else "text", 1, 0.5)

    entry = Entry(fussy, {"y": arguments.OUTCOMES}, None, False)
    found = dict(problems_with("fussy", entry, "y", arguments.OUTCOMES, attempt(entry)))
    assert {"list", "column", "constant", "zeros", "NaN"} <= set(found)


@pytest.mark.parametrize("name", [name for name in ENTRIES if ENTRIES[name].power is not None])
def test_a_change_of_units_only_rescales_the_result(name):
    entry, problems = ENTRIES[name], []
    clean = attempt(entry)
    for unit in 1e-9, 1e9:
        scaled = {key: unit * each.clean for key, each in entry.arguments.items() if each.in_units}
        if not same(result := attempt(entry, **scaled), clean * unit**entry.power, rtol=1e-3):
            problems.append(f"{name}(units: {unit}) gave {result!r:.150}")
    assert_none(problems)


@pytest.mark.parametrize("name", [name for name in ENTRIES if name.endswith(LEARNERS)])
def test_inputs_in_epoch_seconds_give_the_same_fit(name):
    entry = ENTRIES[name]
    result = attempt(entry, x=1.7e9 + 3600 * entry.arguments["x"].clean)
    assert_none(
        [] if same(result, attempt(entry), 1e-3) else [f"{name}(epoch) gave {result!r:.150}"]
    )


def measured(entry):
    return {k: a for k, a in entry.arguments.items() if a.in_units and np.ndim(a.clean)}


@pytest.mark.parametrize("name", [name for name in ENTRIES if measured(ENTRIES[name])])
@settings(max_examples=4)
@given(st.data())
def test_finite_input_gives_numbers(name, data):
    values = st.sampled_from([0, 0.1, 1, -1, 7, 1e-9, 1e9])
    entry = ENTRIES[name]
    drawn = {
        k: data.draw(arrays(float, a.clean.shape, elements=values))
        for k, a in measured(entry).items()
    }
    drawn = {k: abs(v) if entry.arguments[k].kind == "spreads" else v for k, v in drawn.items()}
    result = attempt(entry, **drawn)
    assert_none([] if accepted(name, result) else [f"{name}(drawn) gave {result!r:.150}"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_oversized_requests_are_refused_at_once():
    command = [sys.executable, "-m", "tests.bad_input.oversized"]
    root = Path(__file__).parent.parent
    done = subprocess.run(
        command, cwd=root, capture_output=True, text=True, timeout=600, check=True
    )
    assert_none(done.stdout.splitlines())


def test_every_public_name_has_an_entry():
    layers = [name for name in pf.__all__ if inspect.ismodule(getattr(pf, name))]
    public = {
        f"{layer}.{name}"
        for layer in layers
        for name in getattr(pf, layer).__all__
        if name not in NO_INPUT
    }
    assert not public - set(ENTRIES), "add these to tests/bad_input/entries.py"
    assert set(pf.__all__) <= {*layers, *NO_INPUT, *(name.split(".")[1] for name in public)}


def library_classes():
    found = [each.name for each in pkgutil.walk_packages(pf.__path__, "probfc.")]
    modules = [importlib.import_module(name) for name in found if "__main__" not in name]
    classes = [(m, each) for m in modules for each in vars(m).values() if inspect.isclass(each)]
    return {each for module, each in classes if each.__module__ == module.__name__}


def test_every_documented_method_has_an_entry():
    called = set()

    def note(frame, event, _):
        caller = frame.f_back
        while caller.f_code.co_filename.endswith(("_names.py", "contextlib.py")):  # decorators
            caller = caller.f_back
        if event == "call" and "bad_input" in caller.f_code.co_filename:
            owners = type(frame.f_locals.get("self")).__mro__
            called.update(f"{owner.__name__}.{frame.f_code.co_name}" for owner in owners)

    sys.setprofile(note)
    try:
        for entry in ENTRIES.values():
            attempt(entry)
    finally:
        sys.setprofile(None)
    documented = {
        f"{cls.__name__}.{name}"
        for cls in library_classes()
        for name, method in vars(cls).items()
        if inspect.isfunction(method) and name[0] != "_" and "Parameters\n" in str(method.__doc__)
        if method.__qualname__.startswith(cls.__name__)  # and not one that it only passes on
    }
    assert_none(f"add {name} to tests/bad_input/methods.py" for name in documented - called - HOOKS)


def test_no_two_classes_share_a_name():
    names = Counter(cls.__name__ for cls in library_classes())
    # The likelihood is named after the distribution that it puts on the noise.
    assert {name: count for name, count in names.items() if count > 1} == {"StudentT": 2}


LABELS = ["<script>alert(1)</script>", r"$5 to $\frac{", "_first & <b>$x$</b>"]


@pytest.mark.parametrize("label", LABELS)
def test_labels_stay_text_in_tables(label):
    tables = [
        pf.compare({label: RUN}),
        RUN.summary(by=lambda _: label),
        pf.backtest(pf.Naive(), {label: arguments.Y}, 1, 5).summary(by="series"),
    ]
    for table in tables:
        html = table._repr_html_()
        assert label in repr(table) and table.to_frame().index.tolist() == [label]
        assert set(re.findall(r"<(\w+)", html)) == {"table", "thead", "tbody", "tr", "th", "td"}
        assert "mathjax_ignore" in html


FIGURES = {
    "fan": lambda label: pf.plot.fan(NORMAL, label=label),
    "components": lambda label: pf.plot.components({label: NORMAL}),
    "pit_histogram": lambda label: pf.plot.pit_histogram(arguments.Y, NORMAL, by=[label, "b"] * 12),
    "calibration": lambda label: pf.plot.calibration({label: RUN, "b": RUN}),
    "coverage_by_horizon": lambda label: pf.plot.coverage_by_horizon({label: RUN, "b": RUN}),
    "coverage_over_time": lambda label: pf.plot.coverage_over_time({label: RUN, "b": RUN}),
    "alpha_t": lambda label: pf.plot.alpha_t({label: REPAIRED, "b": REPAIRED}),
}


@pytest.mark.parametrize("name", FIGURES)
def test_labels_stay_text_in_figures(name):
    label = " ".join(reversed(LABELS))
    figure = np.ravel(FIGURES[name](label))[0].figure
    figure.canvas.draw()  # which fails on the broken formula, if it is read as one
    shown = [text.get_text().replace(r"\$", "$") for text in figure.findobj(plt.Text)]
    plt.close("all")
    assert any(label in text for text in shown)
