"""Share the cores among independent jobs, rather than inside each one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar
from warnings import catch_warnings

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Answer = TypeVar("Answer")


@cache
def thread_pools() -> ThreadpoolController:
    """Return the thread pools of BLAS and OpenMP. Finding them is slow."""
    return ThreadpoolController()


def side_by_side(run: Callable[[Job], Answer], jobs: Sequence[Job]) -> Iterator[Answer]:
    """Yield each job's answer, in order, using as many threads as OpenMP may use.

    Inside a job, BLAS and OpenMP get one thread. Their pools wait for work by spinning,
    so code that alternates between them is otherwise slower than on a single core.
    """
    pools = thread_pools()
    if len(jobs) == 1:
        with pools.limit(limits=1):
            yield run(jobs[0])
        return
    openmp = pools.select(user_api="openmp").info()
    count = min((pool["num_threads"] for pool in openmp), default=1)

    def alone(job: Job) -> Answer:
        with pools.limit(limits=1):  # OpenMP keeps its limit for each thread
            return run(job)

    # scikit-learn swaps the warning filters, which threads may restore out of order.
    with catch_warnings(), pools.limit(limits=1), ThreadPoolExecutor(count) as threads:
        yield from threads.map(alone, jobs)
