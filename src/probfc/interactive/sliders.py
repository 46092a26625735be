"""Sliders around a plain function.

Only the controls are widgets. The readout and the picture are ordinary outputs that are replaced
at each move, so a saved notebook shows them without a kernel.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from probfc.interactive.picture import Picture

Draw = TypeVar("Draw", bound=Callable[..., Picture])
Button = Callable[[dict[str, Any]], dict[str, Any]]  # from the current settings to new ones


class Slider(NamedTuple):
    label: str
    low: float
    high: float
    step: float


class Choice(NamedTuple):
    label: str
    options: tuple[str, ...]


class Panel(NamedTuple):
    draw: Callable[..., Picture]
    controls: dict[str, Slider | Choice]
    buttons: dict[str, Button]


PANELS: dict[str, Panel] = {}


def controls(buttons: dict[str, Button], **each: Slider | Choice) -> Callable[[Draw], Draw]:
    """Record a function's buttons, and a control for each argument. The function is unchanged."""

    def record(draw: Draw) -> Draw:
        PANELS[draw.__name__] = Panel(draw, each, buttons)
        return draw

    return record


def preset(**settings: Any) -> Button:
    return lambda _: settings


def next_seed(settings: dict[str, Any]) -> dict[str, Any]:
    return {"rng": settings["rng"] + 1}


def chosen(value: str, name: str, options: Any) -> str:
    if value not in tuple(options):
        raise ValueError(f"{name} is {value!r}; choose one of {list(options)}")
    return value


def explore(name: str) -> None:
    """Show a figure in a notebook, with its sliders and its readout.

    Parameters
    ----------
    name : str
        "pinball", "calibration", "crps", "gp", "split_conformal" or "aci". The function of that
        name draws the same figure at any settings, without sliders.

    Examples
    --------
    >>> explore("crps")
    {...Run this cell in Jupyter to get the sliders...}
    {...closed form: 0.4785...}
    closed form: 0.4785...
    """
    import ipywidgets
    from IPython.display import DisplayHandle, display

    panel = PANELS[chosen(name, "name", PANELS)]
    settings = {key: p.default for key, p in inspect.signature(panel.draw).parameters.items()}
    widgets = {key: _widget(control, settings[key]) for key, control in panel.controls.items()}
    readout, image = DisplayHandle(), DisplayHandle()

    def change(new: dict[str, Any]) -> None:
        if new.items() <= settings.items():
            return  # a slider that was moved below is only reporting back
        settings.update(new)
        for key, widget in widgets.items():
            widget.value = settings[key]
        picture = panel.draw(**settings)
        readout.update({"text/plain": repr(picture)}, raw=True)
        image.update(picture)

    for key, widget in widgets.items():
        widget.observe(lambda event, key=key: change({key: event.new}), "value")
    buttons = [ipywidgets.Button(description=label) for label in panel.buttons]
    for button in buttons:
        button.on_click(lambda pressed: change(panel.buttons[pressed.description](settings)))

    rows = [
        ipywidgets.HBox(row, layout={"flex_flow": "wrap"}) for row in ([*widgets.values()], buttons)
    ]
    bundle = ipywidgets.VBox(rows)._repr_mimebundle_()
    note = "Run this cell in Jupyter to get the sliders."
    picture = panel.draw(**settings)
    display(bundle | {"text/plain": note}, raw=True)
    readout.display({"text/plain": repr(picture)}, raw=True)
    image.display(picture)


def _widget(control: Slider | Choice, value: Any) -> Any:
    import ipywidgets

    if isinstance(control, Choice):
        return ipywidgets.Dropdown(options=control.options, value=value, description=control.label)
    label, low, high, step = control
    kind = ipywidgets.IntSlider if isinstance(step, int) else ipywidgets.FloatSlider
    shown = f".{len(str(step).partition('.')[2])}f"  # as many decimals as the step has
    options = {"description": label, "readout_format": shown, "continuous_update": False}
    return kind(value, min=low, max=high, step=step, **options)
