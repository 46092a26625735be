"""Sliders around a plain function.

The figure and its readout are widgets, like the controls. A reloaded page finds widgets again in
the kernel, whereas an ordinary output no longer hears of updates. Without that kernel a widget is
only an error message, so a still picture follows it, and styles show one of the two.
"""

import base64
import html
import inspect
import uuid
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from probfc.interactive.picture import Picture

if TYPE_CHECKING:
    import ipywidgets

Draw = TypeVar("Draw", bound=Callable[..., Picture])
Button = Callable[[dict[str, Any]], dict[str, Any]]  # from the current settings to new ones

NO_KERNEL = "Run this cell in Jupyter to get the sliders."
HIDE_DEAD_WIDGET = (
    "<style>.jp-OutputArea-child:not(:has(.probfc-live)):has(+ .jp-OutputArea-child .probfc-still)"
    "{display: none}</style>"
)


class Slider(NamedTuple):
    """A control for a number, which is whole if the step is."""

    label: str
    low: float
    high: float
    step: float


class Choice(NamedTuple):
    """A control for one of several names."""

    label: str
    options: tuple[str, ...]


class Demo(NamedTuple):
    """A function that draws, with its controls by argument and its buttons by label."""

    draw: Callable[..., Picture]
    controls: dict[str, Slider | Choice]
    buttons: dict[str, Button]


DEMOS: dict[str, Demo] = {}


def controls(buttons: dict[str, Button], **each: Slider | Choice) -> Callable[[Draw], Draw]:
    """Record a function's buttons, and a control for each argument. The function is unchanged."""

    def record(draw: Draw) -> Draw:
        DEMOS[draw.__name__] = Demo(draw, each, buttons)
        return draw

    return record


def preset(**settings: Any) -> Button:
    """A button that moves the controls to these settings."""
    return lambda _: settings


def next_seed(settings: dict[str, Any]) -> dict[str, Any]:
    """A button that draws other random numbers."""
    return {"rng": settings["rng"] + 1}


def chosen(value: str, name: str, options: Iterable[str]) -> str:
    """The value, if it is one of the options."""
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
    {...}
    {...closed form: 0.4785...}
    """
    from IPython.display import display

    demo = DEMOS[chosen(name, "name", DEMOS)]
    picture = demo.draw()
    still_class = f"probfc-{uuid.uuid4().hex}"
    live = _dashboard(demo, picture, hides=still_class)._repr_mimebundle_()
    display(live | {"text/plain": ""}, raw=True)
    display(_still(picture, still_class), raw=True)


def _still(picture: Picture, css_class: str) -> dict[str, str | bytes]:
    """The figure with its readout, in the forms that a notebook saves."""
    caption = f"{picture!r}\n{NO_KERNEL}"
    picture.figure.supxlabel(caption, fontsize="medium")
    png = picture._repr_png_()
    source, alt = f"data:image/png;base64,{base64.b64encode(png).decode()}", html.escape(caption)
    image = f'<img class="probfc-still {css_class}" src="{source}" alt="{alt}">'
    return {"text/html": image + HIDE_DEAD_WIDGET, "image/png": png, "text/plain": repr(picture)}


def _dashboard(demo: Demo, first: Picture, hides: str) -> "ipywidgets.Widget":
    """One widget that holds the controls, the buttons, the readout and the figure."""
    import ipywidgets

    settings = {key: p.default for key, p in inspect.signature(demo.draw).parameters.items()}
    widgets = {key: _widget(control, settings[key]) for key, control in demo.controls.items()}
    readout = ipywidgets.HTML(_as_html(first))
    image = ipywidgets.Image(value=first._repr_png_(), layout={"align_self": "flex-start"})

    def change(new: dict[str, Any]) -> None:
        if new.items() <= settings.items():
            return  # a slider that was moved below is only reporting back
        settings.update(new)
        for key, widget in widgets.items():
            widget.value = settings[key]
        picture = demo.draw(**settings)
        readout.value, image.value = _as_html(picture), picture._repr_png_()

    for key, widget in widgets.items():
        widget.observe(lambda event, key=key: change({key: event.new}), "value")
    buttons = [
        ipywidgets.Button(description=text, layout={"width": "auto"}) for text in demo.buttons
    ]
    for button in buttons:
        button.on_click(lambda pressed: change(demo.buttons[pressed.description](settings)))

    rows = [
        ipywidgets.HBox(row, layout={"flex_flow": "wrap"}) for row in ([*widgets.values()], buttons)
    ]
    style = ipywidgets.HTML(f"<style>img.{hides} {{display: none}}</style>")
    return ipywidgets.VBox([*rows, readout, image, style]).add_class("probfc-live")


def _as_html(picture: Picture) -> str:
    return f'<span style="white-space: pre-wrap">{html.escape(repr(picture))}</span>'


def _widget(control: Slider | Choice, value: float | str) -> "ipywidgets.Widget":
    import ipywidgets

    shared = {"description": control.label, "style": {"description_width": "initial"}}
    if isinstance(control, Choice):
        return ipywidgets.Dropdown(options=control.options, value=value, **shared)
    _, low, high, step = control
    kind = ipywidgets.IntSlider if isinstance(step, int) else ipywidgets.FloatSlider
    shown = f".{len(str(step).partition('.')[2])}f"  # as many decimals as the step has
    options = {"readout_format": shown, "continuous_update": False, **shared}
    return kind(value, min=low, max=high, step=step, **options)
