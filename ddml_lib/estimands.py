"""What can be estimated: the mean of any linear functional m of the regression."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ddml_lib.door import Reading
from ddml_lib.errors import (
    DDMLError,
    InputError,
    OverlapError,
    check_choice,
    check_flag,
    suggestion,
)
from ddml_lib.functionals import ArmFunctional, Functional, PointFunctional
from ddml_lib.linalg import Array

# The arms whose units each effect is averaged over.
TARGET_ARMS = {"ATE": (0, 1), "ATT": (1,), "ATC": (0,)}

_STEP = 1e-4  # of a finite difference, in standard deviations of the treatment


class Estimand(ABC):
    """Something to estimate. `LinearFunctional` makes one from a function."""

    @property
    def treatment(self) -> str:
        """The treatment that it needs: "binary", "continuous", "none" or "any"."""
        return "binary"

    @property
    def second_sample(self) -> Any:
        """Unlabelled units to be read along with the data, or None."""
        return None

    @abstractmethod
    def bind(self, reading: Reading) -> Functional:
        """Write the functional out for a sample."""


@dataclass(frozen=True)
class AverageEffect(Estimand):
    """The ATE, ATT or ATC: m(f) = T {f(1, X) − f(0, X)} / Pₙ T."""

    name: str

    def bind(self, reading: Reading) -> Functional:
        """Contrast the arms over the target units."""
        target = target_units(self.name, reading.sample.D)
        return ArmFunctional.of(self.name, reading.sample, target, -1, 1)


@dataclass(frozen=True)
class PolicyValue(Estimand):
    r"""The mean outcome if a rule π decided who is treated.

    .. math:: m(W, f) = f(\pi(X), X), \qquad
              \alpha_0 = \frac{1\{D = \pi(X)\}}{P(D = \pi(X) \mid X)}

    Chapter 15 derives this. Every representer works.

    Parameters
    ----------
    policy : callable
        Takes a DataFrame of the covariates, and returns True where a unit would be
        treated. It must not have been learnt from these outcomes. For a rule that
        treats at random, use `LinearFunctional`.

    Examples
    --------
    >>> import ddml_lib as ddml
    >>> ddml.estimate_effect(
    ...     ddml.datasets.load_lalonde(), outcome="re78", treatment="treat",
    ...     covariates=["age", "educ"], estimand=PolicyValue(lambda W: W.age > 25),
    ... ).estimand
    'policy value'
    """

    policy: Callable[[pd.DataFrame], Any]

    def bind(self, reading: Reading) -> Functional:
        """Take each unit's outcome from the arm that the rule assigns."""
        sample, W = reading.sample, reading.covariates()
        treat = _per_unit("policy", _call("policy", self.policy, W), sample.n)
        if not np.isin(treat, (0, 1)).all():
            raise InputError(
                "policy must return True or False for each unit. For a rule that "
                "treats at random, write a LinearFunctional."
            )
        for d, label in enumerate(sample.arm_names):
            assigned = treat == d
            if assigned.any() and (count := (sample.D[assigned] == d).sum()) < 2:
                raise OverlapError(
                    f"The policy puts {assigned.sum():,} units in the {label} arm, but "
                    f"only {count} of them were seen there."
                )
        everyone = np.ones(sample.n, dtype=bool)
        return ArmFunctional.of("policy value", sample, everyone, 1 - treat, treat)


@dataclass(frozen=True, eq=False)
class MeanUnderShift(Estimand):
    r"""The mean outcome in another population, of which only covariates are seen.

    .. math:: \tau_0 = \mathbb{E}_{\mathrm{target}}[\mu_0(X)], \qquad
              \alpha_0 = f_{\mathrm{target}}(X)\,/\,f_{\mathrm{source}}(X)

    There is no treatment. The sampling error of both samples enters the standard
    error. Chapter 15 derives this. Every representer works. It sees the two samples
    as two arms, so its weights are ``result.alpha`` times the total size over the
    labelled size, which matters only to a loss of your own that bounds them.

    Parameters
    ----------
    target : DataFrame or array
        The covariates of a sample from the other population.

    Examples
    --------
    What would the survey's men earn, if they were like the trainees?

    >>> import ddml_lib as ddml
    >>> data = ddml.datasets.load_lalonde(controls="cps")
    >>> round(ddml.estimate_effect(
    ...     data[data.treat == 0], outcome="re78",
    ...     covariates=ddml.datasets.LALONDE_COVARIATES,
    ...     estimand=MeanUnderShift(data[data.treat == 1]),
    ...     representer=ddml.EntropyBalancing(), method="weighting",
    ... ).estimate)
    5078
    """

    target: Any = field(repr=False)

    def __post_init__(self) -> None:
        if self.target is None:
            raise InputError("MeanUnderShift needs the target sample's covariates.")

    @property
    def treatment(self) -> str:
        """There is no treatment."""
        return "none"

    @property
    def second_sample(self) -> Any:
        """The target sample. It becomes arm 0, and the labelled sample arm 1."""
        return self.target

    def bind(self, reading: Reading) -> Functional:
        """Average the labelled sample's regression over the target units."""
        sample = reading.sample
        return ArmFunctional.of("mean under shift", sample, sample.D == 0, 0, 1)


@dataclass(frozen=True)
class AverageDerivative(Estimand):
    r"""The mean effect of one more unit of a continuous treatment.

    .. math:: m(W, f) = \partial_d f(D, X), \qquad
              \alpha_0 = -\,\partial_d \log f(D \mid X)

    The derivative is a central difference, so the regression and the basis must
    be smooth in the treatment. The formula for α₀ needs a conditional density that
    falls to zero at its ends. Chapter 15 derives this.

    Examples
    --------
    >>> import ddml_lib as ddml
    >>> d = np.arange(20.0) % 7
    >>> round(ddml.estimate_effect(
    ...     outcome=3 * d + np.arange(20), treatment=d, covariates=np.arange(20),
    ...     estimand=AverageDerivative(), regression="linear",
    ... ).estimate, 6)
    3.0
    """

    @property
    def treatment(self) -> str:
        """The treatment is continuous."""
        return "continuous"

    def bind(self, reading: Reading) -> Functional:
        """Evaluate f a small step below each unit's treatment, and a step above."""
        sample = reading.sample
        below, above = (sample.regressors.copy() for _ in range(2))
        below[:, 0] -= _STEP * sample.D.std()
        above[:, 0] += _STEP * sample.D.std()
        slope, ones = 1 / (above[:, 0] - below[:, 0]), np.ones(sample.n)
        c, points = np.stack([-slope, slope]), (below, above)
        return PointFunctional(
            "average derivative",
            sample,
            c,
            ones,
            points,
            1 / sample.D.std(),
            smooth=True,
        )


@dataclass(frozen=True)
class LinearFunctional(Estimand):
    """Your own estimand: the mean of ``m(W, gamma)``, for any m linear in ``gamma``.

    Passing the function itself as ``estimand=`` does the same. The regression is
    fitted on the treatment and the covariates together. Chapter 15 has examples.

    Parameters
    ----------
    m : callable
        ``W`` is the table, with the treatment as numbers. ``gamma`` takes a table
        with the same rows, such as ``W.assign(d=1)``, and returns the regression
        there. m returns one number per unit, made from that unit's row alone.
    name : str, optional
        By default the function's name.
    among : callable, optional
        Takes ``W``, and returns True for the units to average over, or weights for
        them. Use this rather than dividing by a sample mean inside m, so that the
        standard error allows for that mean being estimated.
    positive : bool, default False
        Say that α₀ is positive, which allows the losses with positive weights.

    Examples
    --------
    >>> import ddml_lib as ddml
    >>> def effect(W, gamma):
    ...     return gamma(W.assign(treat=1)) - gamma(W.assign(treat=0))
    >>> ddml.estimate_effect(
    ...     ddml.datasets.load_lalonde(), outcome="re78", treatment="treat",
    ...     covariates=["age", "educ"],
    ...     estimand=LinearFunctional(effect, "the young", lambda W: W.age < 25),
    ... ).estimand
    'the young'
    """

    m: Callable[[pd.DataFrame, Callable[[pd.DataFrame], Array]], Any]
    name: str | None = None
    among: Callable[[pd.DataFrame], Any] | None = None
    positive: bool = False

    def __post_init__(self) -> None:
        check_flag("positive", self.positive)

    @property
    def treatment(self) -> str:
        """The treatment may be anything, or absent."""
        return "any"

    def bind(self, reading: Reading) -> Functional:
        """Find where m evaluates its argument, and with what coefficients."""
        W, n = reading.table(), reading.sample.n
        at_zero, tables = self._trace(W, None)
        points = tuple(reading.regressors(table) for table in tables)
        for column in W.columns.drop_duplicates():
            ignored = column != reading.treatment and column not in reading.columns
            if ignored and any(
                column in t and not t[column].equals(W[column]) for t in tables
            ):
                raise InputError(
                    f"m changes {column!r}, but the regression does not use that "
                    "column. Name it as the treatment, or among the covariates."
                )
        if np.isnan(self._trace(W, np.ones((len(tables), n)))[0]).any():
            raise InputError(
                "m is NaN for some units. Does it use a column with missing values?"
            )
        if not points:
            raise InputError("m(W, gamma) never calls gamma, so it has no regression.")
        # A linear m is known once it is known on the function that is 1 at each point.
        basis = np.eye(len(points))[:, :, None] * np.ones(n)
        c = np.stack([self._trace(W, values)[0] for values in basis])
        for size in (1e-3, 1.0, 1e9):
            values = size * np.random.default_rng(0).standard_normal(c.shape)
            found, asked = self._trace(W, values)
            gap = np.abs(found - (c * values).sum(axis=0))
            same = len(asked) == len(tables) and all(
                map(pd.DataFrame.equals, asked, tables)
            )
            if (
                at_zero.any()
                or not same
                or not gap.max() <= 1e-9 * size * np.abs(c).max()
            ):
                raise InputError(
                    "m(W, gamma) is not linear in gamma. It must be a sum of terms "
                    "c(W) * gamma(...), each unit's from its own row: no added "
                    "constant, and no ratio, power, comparison or mean of gamma."
                )
        share = self._share(W)
        if not (c * share).any():
            raise InputError("m(W, gamma) is zero for every unit.")
        name = self.name or getattr(self.m, "__name__", "").strip("<>") or "functional"
        c, sample = c * share, reading.sample
        scale = float(np.abs(c).sum(axis=0).mean())
        return PointFunctional(name, sample, c, share, points, scale, self.positive)

    def _trace(
        self, W: pd.DataFrame, values: Array | None
    ) -> tuple[Array, list[pd.DataFrame]]:
        """Run m on a gamma that returns given values, and note where it is asked."""
        tables: list[pd.DataFrame] = []

        def gamma(table: pd.DataFrame) -> Array:
            if not (isinstance(table, pd.DataFrame) and table.index.equals(W.index)):
                raise InputError(
                    "gamma takes a DataFrame with all the rows of W, such as "
                    "W.assign(d=1). To select units, multiply by an indicator."
                )
            new = table.columns.difference(W.columns)
            if len(new):
                raise InputError(
                    f"gamma was given a column {new[0]!r} that W does not have, and "
                    "that it would ignore." + suggestion(new[0], W.columns)
                )
            k = len(tables)
            tables.append(table.copy())
            if values is None or k >= len(values):
                return np.zeros(len(W))
            return np.array(values[k])

        with np.errstate(all="ignore"):
            return _per_unit("m", _call("m", self.m, W.copy(), gamma), len(W)), tables

    def _share(self, W: pd.DataFrame) -> Array:
        if self.among is None:
            return np.ones(len(W))
        weight = _per_unit("among", _call("among", self.among, W), len(W))
        if not (np.all((weight >= 0) & (weight < np.inf)) and weight.any()):
            raise InputError(
                "among must pick some units, with finite weights of 0 or more."
            )
        share: Array = weight / weight.mean()
        return share


def find_estimand(estimand: Any) -> Estimand:
    """Turn a name or a function into an estimand."""
    if isinstance(estimand, Estimand):
        return estimand
    if isinstance(estimand, type):
        raise InputError(f"estimand needs its parentheses: {estimand.__name__}(...).")
    if callable(estimand):
        return LinearFunctional(estimand)
    check_choice("estimand", estimand, TARGET_ARMS)
    return AverageEffect(estimand)


def target_units(estimand: str, D: Array) -> Array:
    """Mark the units that the ATE, ATT or ATC is averaged over."""
    check_choice("estimand", estimand, TARGET_ARMS)
    arms = TARGET_ARMS[estimand]
    return np.where(D == 1, 1 in arms, 0 in arms)


def _call(name: str, function: Any, W: pd.DataFrame, *more: Any) -> Any:
    try:
        return function(W, *more)
    except DDMLError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} failed on a table with the columns {list(W.columns)[:12]}: "
            f"{type(error).__name__}: {error}"
        ) from error


def _per_unit(name: str, values: Any, n: int) -> Array:
    """Turn what a user's function returned into one number per unit."""
    if isinstance(values, pd.Series) and not values.index.equals(pd.RangeIndex(n)):
        raise InputError(f"{name} must return its values in the order of W's rows.")
    try:
        numbers = np.asarray(values, dtype=np.float64)
        if name != "m" or numbers.ndim:  # one value of m is a mean taken too early
            return np.broadcast_to(numbers, n)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must return one number for each of the {n:,} units.")
