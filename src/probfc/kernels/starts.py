"""Where learning starts, for each kind of kernel. The kernels themselves know nothing of this.

`with_guesses` puts a `Guess` in place of each parameter that is to be learned. A parameter's role
usually says which. `guesses` has the exceptions, and a kernel of your own can join them by
`@guesses.register`.
"""

import math
from dataclasses import replace
from functools import singledispatch

import numpy as np

from probfc.kernels.algebra import On, Product, Sum
from probfc.kernels.coregion import Coregion
from probfc.kernels.formula import Formula, entries, one_or_each
from probfc.kernels.kernel import Kernel
from probfc.kernels.parameters import Free, Guess, Parameter, Role
from probfc.kernels.periodic import Periodic, SpectralMixture
from probfc.kernels.radial import Radial, RationalQuadratic
from probfc.kernels.scales import Scales
from probfc.kernels.trend import DampedTrend, Trend

Guesses = dict[str, Guess | tuple[Guess, ...]]  # by name; a tuple has one for each feature

FAINT = 0.02  # the amplitude of a faint term, as a share of the data's size


@singledispatch
def guesses(kernel: Formula, scales: Scales) -> Guesses:
    """Where to search for those parameters whose roles do not tell."""
    return {}


@guesses.register
def _radial(kernel: Radial, scales: Scales) -> Guesses:
    # In a sum, it may be left with only a faint, brief remainder. From a start as large as the
    # data its lengthscale would grow before its amplitude could fall, so that gets its own start.
    amplitude, lengthscales = scales.amplitude(), scales.lengthscales()
    if scales.in_sum and scales.terms == 1 and not scales.envelope:
        sizes = amplitude.starts * len(lengthscales[0].starts) + (FAINT * scales.size,)
        amplitude = replace(amplitude, starts=sizes, role=Role.AMPLITUDE)
        lengthscales = tuple(replace(g, starts=g.starts + g.starts[-1:]) for g in lengthscales)
    return {"amplitude": amplitude, "lengthscale": lengthscales}


@guesses.register
def _rational_quadratic(kernel: RationalQuadratic, scales: Scales) -> Guesses:
    return _radial(kernel, scales) | {"shape": Guess((1.0,), 1e-4, 1e5)}


@guesses.register
def _periodic(kernel: Periodic, scales: Scales) -> Guesses:
    kernel._require_one_column(scales.x.shape[1])
    # Below this, a cut series weighs all its harmonics alike, and learning would stall there.
    least = 0.5 / kernel.harmonics if kernel.harmonics else 1e-3
    return {"lengthscale": Guess((1.0,), least, 1e3)}


@guesses.register
def _spectral_mixture(kernel: SpectralMixture, scales: Scales) -> Guesses:
    kernel._require_one_column(scales.x.shape[1])
    count = kernel.components
    each = [replace(scales, rank=i, terms=count) for i in range(count)]
    # The strongest wave should last. Weaker ones may be needed for what is left, however brief.
    lasting, brief = (replace(scales, envelope=e).lengthscales() for e in (True, False))
    return {
        "amplitude": (scales.amplitude(per=count**0.5),) * count,
        "lengthscale": lasting + brief * (count - 1),
        "period": tuple(map(Scales.period, each, entries(kernel.period))),
    }


@guesses.register
def _trend(kernel: Trend, scales: Scales) -> Guesses:
    u = scales.x - kernel._per_feature("origin", scales.x.shape[1])
    # The amplitude at which each feature's term is as large as the data.
    typical = np.sqrt(kernel._growth(u, u).mean(axis=0))
    return {"amplitude": tuple(scales.amplitude(per=size or 1.0) for size in typical.tolist())}


@guesses.register
def _damped_trend(kernel: DampedTrend, scales: Scales) -> Guesses:
    return _trend(kernel._with(lengthscale=scales.lengthscales()[0].starts[0]), scales)


@guesses.register
def _coregion(kernel: Coregion, scales: Scales) -> Guesses:
    sizes = np.array([scales.rows(scales.x[:, 0] == label).size for label in kernel.outputs or ()])
    shares = sizes / scales.rows(slice(None)).size
    # With all loadings at 0 the gradient is 0 too. So one output starts on each factor, and the
    # gradient then tells the others which sign to take. Three or more outputs take turns.
    first = np.exp(np.eye(len(sizes), kernel.rank))
    turns = min(len(sizes), 4) if len(sizes) > 2 else 1
    thetas = np.column_stack([np.roll(first, k, axis=0).ravel() for k in range(turns)])
    return {
        "amplitude": tuple(scales.amplitude(per=1 / share) for share in shares.tolist()),
        "theta": tuple(Guess(tuple(row), 0.01, 100, stride=0.5) for row in thetas.tolist()),
    }


@singledispatch
def with_guesses(kernel: Kernel, scales: Scales) -> Kernel:
    """The kernel, ready for a fit: with a `Guess` for each parameter that is to be learned."""
    given = zip(kernel.roles(), (value for _, value in kernel.parameters()))
    return kernel.with_values(_shared(scales.guess(role, value), value) for role, value in given)


@with_guesses.register
def _formula(kernel: Formula, scales: Scales) -> Kernel:
    own, changes = guesses(kernel, scales), {}
    for name in kernel.learnable:
        given = getattr(kernel, name)
        if all(isinstance(entry, float) for entry in entries(given)):
            continue
        each = entries(own.get(name) or scales.guess(kernel._role(name), given))
        if isinstance(given, tuple) or (given is None and name in kernel.vectors):
            steered = map(Guess.steered, each, kernel._per_feature(name, len(each)))
            changes[name] = one_or_each(list(steered))
        else:
            changes[name] = _shared(each, given)
    return kernel._with(**changes)


def _shared(each: Guess | tuple[Guess, ...], given: Parameter) -> Parameter:
    """One value for all features, which is searched for as that of the widest is."""
    return max(entries(each), key=lambda guess: guess.high).steered(given)


@with_guesses.register
def _on(kernel: On, scales: Scales) -> Kernel:
    inner = with_guesses(kernel[0], replace(scales, x=kernel.features(scales.x)))
    return replace(kernel, parts=(inner,))


@with_guesses.register
def _sum(kernel: Sum, scales: Scales) -> Kernel:
    # Terms that could do the same job would stay alike if they started alike.
    jobs = [_job(part) for part in kernel.parts]
    places = (
        replace(scales, rank=jobs[:i].count(job), terms=jobs.count(job), in_sum=True)
        for i, job in enumerate(jobs)
    )
    return Sum(tuple(map(with_guesses, kernel.parts, places)))


def _job(term: Kernel) -> tuple[object, object]:
    """What a term is for: its columns, and its lengthscales and periods."""
    return getattr(term, "columns", None), _in_role(term, Role.DISTANCE) or type(term)


@with_guesses.register
def _product(kernel: Product, scales: Scales) -> Kernel:
    # Only the product of the amplitudes matters. One factor learns it; the rest have size 1.
    parts = list(kernel.parts)
    learner = max(range(len(parts)), key=lambda i: _claim_to_amplitude(parts[i]))
    scales = replace(scales, envelope=scales.envelope or Role.PERIOD in kernel.roles())
    own = parts.pop(learner)
    parts = [_pin_amplitude(with_guesses(part, replace(scales, size=1.0))) for part in parts]
    size = math.prod(np.sqrt(part.diagonal(scales.x).mean()) for part in parts) or 1.0
    parts.insert(learner, with_guesses(own, replace(scales, size=scales.size / size)))
    return Product(tuple(parts))


def _claim_to_amplitude(factor: Kernel) -> tuple[bool, int, bool]:
    """A `Free` amplitude comes first, then the most sizes left out, then one for each output."""
    sizes = [value for _, value in _in_role(factor, Role.SIZE)]
    asked = any(isinstance(value, Free) for value in sizes)
    return asked, sizes.count(None), hasattr(factor, "outputs")


def _pin_amplitude(factor: Kernel) -> Kernel:
    """The factor with its first left-out amplitude fixed at its start."""
    values = [value for _, value in factor.parameters()]
    for i, (role, value) in enumerate(zip(factor.roles(), values)):
        if role is Role.AMPLITUDE and isinstance(value, Guess) and not value.asked:
            values[i] = value.starts[0]
            break
    return factor.with_values(iter(values))


def _in_role(kernel: Kernel, wanted: Role) -> list[tuple[Role, Parameter]]:
    parameters = zip(kernel.roles(), kernel.parameters())
    return [(role, value) for role, (_, value) in parameters if role in wanted]
