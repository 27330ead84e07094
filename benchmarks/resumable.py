"""Run a Monte Carlo study in small batches, so that it can be stopped and resumed."""

import re
from pathlib import Path

import pandas as pd

import ddml_lib as ddml

RUNS = Path(__file__).with_name("runs")
# The book reads the summaries, so they are installed with the package.
SUMMARIES = Path(__file__).resolve().parents[1] / "ddml_lib" / "book" / "results"


def run_missing(study, name, estimators, designs, draws, batch=20, **options):
    """Append the draws that runs/study/name.csv.gz lacks."""
    path = RUNS / study / (re.sub(r"\W+", "_", name.lower()).strip("_") + ".csv.gz")
    path.parent.mkdir(parents=True, exist_ok=True)
    for design in designs:
        done = set()
        if path.exists():
            stored = pd.read_csv(path)
            done = set(stored.loc[stored["design"] == design.name, "draw"])
        todo = [number for number in range(draws) if number not in done]
        for start in range(0, len(todo), batch):
            runs = ddml.simulate(
                design,
                estimators,
                draws=todo[start : start + batch],
                n_jobs=-1,
                progress=False,
                **options,
            )
            first = not path.exists()
            runs.to_csv(path, mode="a", header=first, index=False, float_format="%.5g")
        print(f"{name} on {design.name}: {draws} draws", flush=True)


def read_runs(study):
    """Return all stored draws of a study."""
    files = sorted((RUNS / study).glob("*.csv.gz"))
    return pd.concat([pd.read_csv(path) for path in files], ignore_index=True)


def in_order(table, column, names):
    """Sort by a list of names, so that it does not matter what was run first."""
    return table.sort_values(column, key=lambda c: c.map(names.index), kind="stable")


def write_summary(study, table):
    """Store a table for the book."""
    SUMMARIES.mkdir(exist_ok=True)
    table.to_csv(SUMMARIES / f"{study}.csv", index=False, float_format="%.4g")
