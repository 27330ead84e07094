"""Direct debiased machine learning.

Matching, density-ratio estimation, Riesz regression, covariate balancing and TMLE,
behind one function: `estimate_effect`.
"""

from ddml_lib import datasets, designs, scenarios
from ddml_lib.auto.weights import AutoRiesz
from ddml_lib.balancing import EntropyBalancing, StableBalancing
from ddml_lib.bases import Cells, GaussianKernel, Polynomial, Spline
from ddml_lib.comparison import Comparison, compare
from ddml_lib.density_ratio import KLIEP, LSIF, NearestNeighborRatio
from ddml_lib.effect import estimate_effect
from ddml_lib.errors import (
    ConvergenceError,
    DDMLError,
    InfeasibleError,
    InputError,
    OverlapError,
    OverlapWarning,
    SizeError,
)
from ddml_lib.estimands import AverageDerivative, MeanUnderShift, PolicyValue
from ddml_lib.flexible import ForestLeaves, ForestRiesz, KernelRiesz, Nystrom
from ddml_lib.functionals import Values
from ddml_lib.kernel_matching import KernelMatching
from ddml_lib.linear_functional import LinearFunctional
from ddml_lib.losses import Loss
from ddml_lib.matching import Matching
from ddml_lib.neighbor_bases import (
    CatchmentBasis,
    ImputationBasis,
    MatchingBasis,
    PointwiseBasis,
    SmootherBasis,
)
from ddml_lib.neyman import NeymanError, neyman_error
from ddml_lib.propensity import InversePropensity
from ddml_lib.representer import Fit, Problem, Representer
from ddml_lib.result import Result
from ddml_lib.riesz import RieszRegression
from ddml_lib.sensitivity import Sensitivity
from ddml_lib.simulation import Design, Draw
from ddml_lib.solver import Solution, solve
from ddml_lib.study import monte_carlo, simulate, summarize

__all__ = [
    "KLIEP",
    "LSIF",
    "AutoRiesz",
    "AverageDerivative",
    "CatchmentBasis",
    "Cells",
    "Comparison",
    "ConvergenceError",
    "DDMLError",
    "Design",
    "Draw",
    "EntropyBalancing",
    "Fit",
    "ForestLeaves",
    "ForestRiesz",
    "GaussianKernel",
    "ImputationBasis",
    "InfeasibleError",
    "InputError",
    "InversePropensity",
    "KernelMatching",
    "KernelRiesz",
    "LinearFunctional",
    "Loss",
    "Matching",
    "MatchingBasis",
    "MeanUnderShift",
    "NearestNeighborRatio",
    "NeymanError",
    "Nystrom",
    "OverlapError",
    "OverlapWarning",
    "PointwiseBasis",
    "PolicyValue",
    "Polynomial",
    "Problem",
    "Representer",
    "Result",
    "RieszRegression",
    "Sensitivity",
    "SizeError",
    "SmootherBasis",
    "Solution",
    "Spline",
    "StableBalancing",
    "Values",
    "compare",
    "datasets",
    "designs",
    "estimate_effect",
    "monte_carlo",
    "neyman_error",
    "scenarios",
    "simulate",
    "solve",
    "summarize",
]
