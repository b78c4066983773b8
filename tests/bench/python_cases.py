"""The Python package against the faster of CuPy and PyTorch."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from random import Random

from measures import Measure, cold_start, latency, throughput
from model import Case, Family, Side, Trial, at_least
from runners import Workload

PYTHON = Side("gpud", "run-python-gpud", server="gpud")
ALONE = [Side("CuPy", "run-python-cupy"), Side("PyTorch", "run-python-torch")]
UNDER_MPS = [replace(side, server="mps") for side in ALONE]
PYTHON_PEERS = ALONE + UNDER_MPS


def versus(name: str, unit: str, measure: Measure, peers: list[Side], ratio: float) -> Case:
    trials = [Trial(side, measure, side.name) for side in peers]
    where = "MPS" if peers == UNDER_MPS else "direct"
    return Case(name, unit, Trial(PYTHON, measure), trials, at_least(ratio), peer_name=where)


def python_cases(work: Workload, seconds: float) -> Iterator[Case]:
    yield versus("python-cold-start", "ms", cold_start(work, 3), ALONE, 3)
    yield versus("python-matmul64", "us", latency(work, seconds), ALONE, 2)
    yield versus("python-crowd", "jobs/s", throughput(work, 12, seconds), UNDER_MPS, 2)


def builtin_cases(random: Random) -> Iterator[Case]:
    """The jobs for which a C program has no ready-made peer."""
    routines = "add-row row-sums column-sums argmax topk transpose take rfft stacked-gemm half"
    for (size, least, most), routine in product(
        [("small", 8, 128), ("large", 1500, 4000)], routines.split()
    ):
        m, n = (random.randint(least, most) for _ in range(2))
        job = latency(Workload(routine, m=m, n=n, k=random.randint(8, 64)), 0.05)
        peers = [Trial(side, job, side.name) for side in ALONE]
        family = Family(f"python-{size}")
        name = f"{family.name}-{routine}-{m}x{n}"
        yield Case(name, "us", Trial(PYTHON, job), peers, family=family, peer_name="direct")
