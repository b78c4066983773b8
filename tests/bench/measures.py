"""Ways to measure a side. Each gives figures, of which "value" is the one to compare."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median

from runners import Figures, Team, Workload, combine
from services import query_gpus

Measure = Callable[[Team], Figures]

RESTING_PROCESSES = 12


def latency(workload: Workload, seconds: float, work: float = 0) -> Measure:
    """The median microseconds of a job or, given the work in one, that work per microsecond."""

    def measure(team: Team) -> Figures:
        [result] = team.run([workload], seconds)
        return {**result, "value": work / result["p50_us"] if work else result["p50_us"]}

    return measure


def with_and_without_preload(
    workload: Workload, seconds: float, rounds: int
) -> tuple[Measure, Measure]:
    """Both from the round with the median ratio.

    They alternate on the same arrays, since a slow spell of the host, or where the arrays lie,
    changes a short call by more than the library does.
    """
    pairs: list[tuple[Figures, Figures]] = []

    def once(team: Team, bypass: str) -> Figures:
        team.ask([f"bypass {bypass}"])
        [result] = team.run_prepared(1, seconds)
        return {**result, "value": result["p50_us"]}

    def measure(which: int, team: Team) -> Figures:
        if not pairs:
            team.prepare([workload])
            timed = [(once(team, "yes"), once(team, "no")) for _ in range(rounds)]
            team.ask(["finish"])
            pairs.extend(sorted(timed, key=lambda pair: pair[0]["value"] / pair[1]["value"]))
        return pairs[rounds // 2][which]

    return partial(measure, 1), partial(measure, 0)


def once_settled(inner: Measure, workload: Workload) -> Measure:
    """OpenBLAS's threads spin for a while when it loads, which would slow the first case."""

    def measure(team: Team) -> Figures:
        team.run([workload], 0.4)
        return inner(team)

    return measure


def throughput(workload: Workload, processes: int, seconds: float) -> Measure:
    """Jobs a second, over all the processes."""

    def measure(team: Team) -> Figures:
        result = combine(team.run([workload] * processes, seconds))
        team.dismiss(keep=RESTING_PROCESSES)
        return {**result, "value": result["rate"]}

    return measure


def beside(workload: Workload, neighbours: list[Workload], figure: str, seconds: float) -> Measure:
    """One figure of a workload while the neighbours run too."""

    def measure(team: Team) -> Figures:
        result, *others = team.run([workload, *neighbours], seconds)
        rate = sum(other["rate"] for other in others)
        return {**result, "value": result[figure], "neighbours_rate": rate}

    return measure


def cold_start(workload: Workload, repeats: int, pause: float = 0) -> Measure:
    """The median milliseconds from starting a process to its first result."""

    def once(template: Team) -> float:
        time.sleep(pause)
        with template.fresh() as team:
            begun = time.monotonic_ns()
            [reply] = team.prepare([workload])
            team.ask(["finish"])
        return (reply["first_result_ns"] - begun) / 1e6

    return lambda team: {"value": median(once(team) for _ in range(repeats))}


def connect_idle_clients(team: Team, workload: Workload, clients: int) -> None:
    team.ask([f"linger {clients} {workload.spec(team.seed)}"])


def settled_gpu_memory() -> float:
    """The MiB in use, once processes that were starting or ending have finished doing so."""
    used = query_gpus("memory.used")
    for _ in range(10):
        time.sleep(0.3)
        earlier, used = used, query_gpus("memory.used")
        if used == earlier:
            break
    return used


def memory_per_client(workload: Workload, clients: int) -> Measure:
    """The MiB of GPU memory that a client adds once it has run a job."""

    def measure(template: Team) -> Figures:
        before = settled_gpu_memory()
        with template.fresh() as team:
            connect_idle_clients(team, workload, clients)
            added = query_gpus("memory.used") - before
        return {"value": max(added, 1) / clients}  # nvidia-smi counts whole MiB

    return measure


def among_idle_clients(workload: Workload, clients: int, inner: Measure) -> Measure:
    def measure(team: Team) -> Figures:
        with team.fresh() as idlers:
            connect_idle_clients(idlers, workload, clients)
            time.sleep(0.2)
            return inner(team)

    return measure


def idle_cost(on_gpu: bool) -> Measure:
    """The percentage of a core that the daemon uses while no job arrives."""

    def measure(team: Team) -> Figures:
        figures = {"value": max(100 * team.server_cores(2), 0.001)}
        if on_gpu:
            figures["gpu_utilisation"] = query_gpus("utilization.gpu")
        return figures

    return measure


def among_buffers(workload: Workload, buffers: int, seconds: float) -> Measure:
    def measure(template: Team) -> Figures:
        with template.fresh() as team:
            return latency(replace(workload, ballast=buffers), seconds)(team)

    return measure
