"""A model's options under scikit-learn's names: "kernel__0__period" is `model.kernel[0].period`.

Models are frozen, so setting an option makes a new model, whose own checks run again.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from probfc.kernels.algebra import Composite
from probfc.kernels.formula import Custom


def nested_options(model: object) -> dict[str, object]:
    """The model's options, and theirs in turn."""
    found = _options(model)
    for name, value in _options(model).items():
        found |= {f"{name}__{path}": inner for path, inner in nested_options(value).items()}
    return found


def with_options(model: Any, changes: Mapping[str, object]) -> Any:
    """A copy of the model with these options, named as by `nested_options`."""
    options, nested = _options(model), dict[str, dict[str, object]]()
    for path, value in changes.items():
        name, _, rest = path.partition("__")
        if name not in options:
            raise ValueError(f"{model!r} has no option {name!r}; it has {list(options)}")
        if rest:
            nested.setdefault(name, {})[rest] = value
        else:
            options[name] = value
    for name, inner in nested.items():
        options[name] = with_options(options[name], inner)
    if isinstance(model, Composite):
        return dataclasses.replace(model, parts=tuple(options.values()))
    return type(model)(**options)


def _options(model: object) -> dict[str, Any]:
    if isinstance(model, Composite):
        return {str(i): part for i, part in enumerate(model.parts)}
    if isinstance(model, Custom):
        return {name: getattr(model, name) for name in ("function", *model.learnable)}
    if isinstance(model, type) or not dataclasses.is_dataclass(model):
        return {}
    if not model.__dataclass_params__.init:  # type: ignore[union-attr]
        return {}  # it cannot be rebuilt from its fields
    return {f.name: getattr(model, f.name) for f in dataclasses.fields(model) if f.init}
