"""Time the library beside its peers, check that the answers agree, and record memory.

Each contender runs in a process of its own, after a small warm-up call that pays for
imports. The time is the best of up to five runs. The memory is the process's peak,
with the interpreter, the imports and the data. Linux only.
"""

import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
from resumable import write_summary
from speed_jobs import JOBS, make_table

REPEAT_FOR = 3  # seconds


def measure(number, name):
    warnings.simplefilter("ignore")
    job = JOBS[number]
    run = job.peers.get(name, job.ours)
    run(make_table(1500, job.shape[1], binary=job.binary))
    tables = [make_table(*job.shape, seed, job.binary) for seed in range(job.calls)]
    times = []
    while len(times) < 5 and sum(times) < REPEAT_FOR:
        start = time.perf_counter()
        answers = [run(table) for table in tables]
        times.append(time.perf_counter() - start)
    for worker in multiprocessing.active_children():  # joblib's would idle for minutes
        worker.terminate()
    return (
        min(times),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
        answers[0],
    )


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(number):
    job = JOBS[number]
    seconds, memory, answer = in_new_process(measure, number, "ours")
    for name in job.peers:
        peer_seconds, peer_memory, theirs = in_new_process(measure, number, name)
        checked = 2 if "script" in name else theirs[0] is not None
        gap = max(
            (abs(a - b) for a, b in zip(answer, theirs[:checked], strict=False)),
            default=0,
        )
        worse = abs(answer[0] - 1) - abs((theirs[0] or 1) - 1)
        if not (worse < 0.02 if job.tolerance is None else gap <= job.tolerance):
            raise SystemExit(
                f"{job.name}: we give {answer}, but {name} gives {theirs}."
            )
        row = {
            "job": job.name,
            "rows": job.shape[0],
            "columns": job.shape[1],
            "calls": job.calls,
        }
        row |= {"seconds": seconds, "megabytes": memory, "peer": name}
        row |= {"peer_seconds": peer_seconds, "peer_megabytes": peer_memory, "gap": gap}
        row |= {"ratio": peer_seconds / seconds, "target": job.target}
        print(f"{job.name} {job.shape}: {row['ratio']:.1f} times {name}", flush=True)
        yield row


if __name__ == "__main__":
    write_summary(
        "speed", pd.DataFrame(row for k in range(len(JOBS)) for row in compare(k))
    )
