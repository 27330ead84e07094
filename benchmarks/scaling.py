"""Time every public feature at three sizes, and the default at its stated limits."""

import resource
import time
import tracemalloc
import warnings
from dataclasses import replace

import pandas as pd
from resumable import write_summary
from speed import in_new_process
from threadpoolctl import threadpool_limits

import ddml_lib as ddml

DESIGN = ddml.designs.farms()  # nine covariates, and nothing was tuned on it
NAMES = [f"x{k}" for k in range(1, 10)]
SIZES, HEAVY_SIZES = (500, 10_000, 100_000), (500, 3_000, 30_000)


def effect(interface="DataFrame", **options):
    def run(table):
        roles = {"data": table, "outcome": "y", "treatment": "d", "covariates": NAMES}
        if interface == "formula":
            roles["covariates"] = " + ".join(NAMES)
        if interface == "array":
            roles = {k: table[v].to_numpy() for k, v in roles.items() if k != "data"}
        return ddml.estimate_effect(**roles | {"regression": "linear"} | options)

    return run


def ratio(model):
    def run(table):
        X, treated = table[NAMES], table["d"] == 1
        return model.fit(X[treated], X[~treated]).predict(X)

    return run


def riesz(basis, **options):
    return effect(representer=ddml.RieszRegression(basis=basis, **options))


def other(estimand, **options):
    return effect(estimand=estimand, representer=ddml.RieszRegression(), **options)


def reports(table):
    result = effect(representer=ddml.EntropyBalancing())(table)
    return result.summary(), result.sensitivity().summary(), ddml.compare({"a": result})


def ate(W, gamma):
    return gamma(W.assign(d=1)) - gamma(W.assign(d=0))


FEATURES = {
    **{
        f"{name}, by {interface}": effect(interface, representer=representer)
        for name, representer in (
            ("Entropy balancing", ddml.EntropyBalancing()),
            ("Inverse propensity", ddml.InversePropensity()),
        )
        for interface in ("DataFrame", "array", "formula")
    },
    "Stable balancing": effect(representer=ddml.StableBalancing(0.01)),
    "CBPS": effect(representer=ddml.RieszRegression("tailored", per_arm=False)),
    "Quadratic basis, ridge by CV": riesz(ddml.Polynomial(2), l2="cv"),
    "Quadratic basis, lasso by CV": riesz(ddml.Polynomial(2), l1="cv"),
    "Spline basis": riesz(ddml.Spline(), l2=0.01),
    "Cells": riesz(ddml.Cells(2), l2=0.01),
    "Policy value": other(ddml.PolicyValue(lambda W: W.x1 > 0)),
    "Average derivative": other(
        ddml.AverageDerivative(), treatment="x7", covariates=NAMES[:6]
    ),
    "User's functional": other(ate),
    "Mean under shift": lambda t: other(
        ddml.MeanUnderShift(t[t.d == 1]), treatment=None
    )(t),
    "Clustered standard error": lambda t: effect(
        representer=ddml.EntropyBalancing(), cluster="group"
    )(t.assign(group=t.index // 10)),
    "Summary and sensitivity": reports,
    "LSIF": ratio(ddml.LSIF()),
}
HEAVY_FEATURES = {
    "Default": effect(regression="auto"),
    "Matching": effect(representer=ddml.Matching(4)),
    "Matching basis": riesz(ddml.MatchingBasis(n_neighbors=4)),
    "Kernel matching": effect(representer=ddml.KernelMatching()),
    "Kernel Riesz regression": effect(representer=ddml.KernelRiesz()),
    "Forest Riesz regression": effect(representer=ddml.ForestRiesz()),
    "KLIEP": ratio(ddml.KLIEP()),
    "Nearest-neighbour ratio": ratio(ddml.NearestNeighborRatio(10)),
}


def time_features():
    """Processor time on one thread, and the peak of traced allocations."""
    for features, sizes in ((FEATURES, SIZES), (HEAVY_FEATURES, HEAVY_SIZES)):
        tables = [DESIGN.draw(n, 0).data for n in sizes]
        for name, run in features.items():
            run(tables[0])
            for table in tables:
                start = time.process_time()
                run(table)
                seconds = time.process_time() - start
                tracemalloc.start()
                run(table)
                memory = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
                print(
                    f"{name}, {len(table):,} rows: {seconds:.3f} s, {memory:.0f} MB",
                    flush=True,
                )
                yield {
                    "feature": name,
                    "rows": len(table),
                    "seconds": seconds,
                    "megabytes": memory,
                }


def time_default(design, n, p):
    """Elapsed time on all cores, and the peak memory of the whole process."""
    wide = replace(getattr(ddml.designs, design)(), dimension=p)
    ddml.estimate_effect(**ddml.designs.steps().draw(500).arrays)  # pays for imports
    table = wide.draw(n).data
    start = time.perf_counter()
    ddml.estimate_effect(
        table, outcome="y", treatment="d", covariates=table.columns[:p]
    )
    seconds, memory = (
        time.perf_counter() - start,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    )
    return {
        "design": design,
        "rows": n,
        "columns": p,
        "seconds": seconds,
        "megabytes": memory,
    }


def run_features():
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        write_summary("scaling", pd.DataFrame(time_features()))


def run_default():
    shapes = (1_000, 25), (5_000, 80), (1_000_000, 20)
    write_summary(
        "default_speed",
        pd.DataFrame(
            in_new_process(time_default, design, *shape)
            for shape in shapes
            for design in ("smooth", "steps")
        ),
    )


if __name__ == "__main__":
    run_default()
    run_features()
