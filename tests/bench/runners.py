"""Starts runner programs (see runner.c) and has them run workloads together."""

from __future__ import annotations

import contextlib
import json
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from statistics import median

REPLY_SECONDS = 20.0
EXIT_SECONDS = 10.0

Figures = dict[str, float]


class BenchError(Exception):
    """A measurement failed; the others can go on."""


class HangError(BenchError):
    """A process gave no answer in time."""


@dataclass(frozen=True)
class Workload:
    """A job to repeat. spec.h explains the fields."""

    routine: str
    type: str = "s"
    m: int = 1
    n: int = 1
    k: int = 1
    batch: int = 1
    transpose: str = "nn"
    memory: str = "device"
    output_memory: str = ""
    copying: str = "none"
    burst: int = 1
    period_us: int = 0
    ballast: int = 0
    outputs: int = 1
    reconnect: int = 0
    crowded: int = 0

    def spec(self, seed: int) -> str:
        pairs = [(item.name, getattr(self, item.name)) for item in fields(self)]
        return " ".join(f"{key}={value}" for key, value in [*pairs, ("seed", seed)] if value != "")


class Runner:
    """One runner process."""

    def __init__(self, program: Path, environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=environment
        )
        assert self.process.stdin
        assert self.process.stdout
        self.commands, self.replies = self.process.stdin, self.process.stdout
        self.unread = b""

    def send(self, command: str) -> None:
        with contextlib.suppress(BrokenPipeError):  # receive() tells why it ended
            self.commands.write(f"{command}\n".encode())

    def receive(self, deadline: float) -> Figures:
        """The next reply. Lines that a library printed are skipped."""
        poller = select.poll()
        poller.register(self.replies, select.POLLIN)
        while True:
            while b"\n" in self.unread:
                line, self.unread = self.unread.split(b"\n", 1)
                if line.startswith(b"error: "):
                    raise BenchError(line.removeprefix(b"error: ").decode(errors="replace"))
                if line.startswith(b"{"):
                    return dict(json.loads(line))
            if not poller.poll(max(0.0, deadline - time.monotonic()) * 1000):
                raise HangError("the runner gave no answer in time")
            if not (more := os.read(self.replies.fileno(), 4096)):
                raise BenchError(f"the runner ended with status {self.process.wait(EXIT_SECONDS)}")
            self.unread += more


@dataclass
class Team:
    """The processes of one side. They outlive a workload, since CUDA is slow to start."""

    program: Path
    environment: dict[str, str]
    seed: int
    server_cpu_seconds: Callable[[], float] = float
    may_kill: bool = True  # a client killed in mid-kernel can wedge an MPS server
    largest_size: int = sys.maxsize
    runners: list[Runner] = field(default_factory=list)

    def ask(self, commands: Sequence[str]) -> list[Figures]:
        """Gives each command to a process of its own, and waits for all the replies."""
        self.send(commands)
        return self.receive(len(commands))

    def send(self, commands: Sequence[str]) -> None:
        while len(self.runners) < len(commands):
            self.runners.append(Runner(self.program, self.environment))
        for runner, command in zip(self.runners, commands, strict=False):
            runner.send(command)

    def receive(self, count: int) -> list[Figures]:
        deadline = time.monotonic() + REPLY_SECONDS + min(count, 48) / 2
        return [runner.receive(deadline) for runner in self.runners[:count]]

    def prepare(self, workloads: Sequence[Workload]) -> list[Figures]:
        crowded = int(len(workloads) > len(os.sched_getaffinity(0)))
        commands = []
        for index, work in enumerate(workloads):
            m, n, k = (min(size, self.largest_size) for size in (work.m, work.n, work.k))
            spec = replace(work, m=m, n=n, k=k, crowded=crowded).spec(self.seed + index)
            commands.append(f"prepare {spec}")
        return self.ask(commands)

    def run(self, workloads: Sequence[Workload], seconds: float) -> list[Figures]:
        """Times the workloads over one window, each in its own process, and checks the results."""
        self.prepare(workloads)
        results = self.run_prepared(len(workloads), seconds)
        self.ask(["finish"] * len(workloads))
        return results

    def run_prepared(self, count: int, seconds: float) -> list[Figures]:
        lead = time.monotonic() + 0.001 + count * 0.0002
        start = lead + seconds / 4
        moments = " ".join(str(int(moment * 1e9)) for moment in (lead, start, start + seconds))
        self.send([f"run {moments}"] * count)
        time.sleep(max(0.0, start - time.monotonic()))
        server_cores = self.server_cores(start + seconds - time.monotonic())
        results = self.receive(count)
        rate = sum(result["rate"] for result in results)
        for result in results:
            result["cpu_us"] += server_cores * 1e6 / rate
        return results

    def server_cores(self, seconds: float) -> float:
        """How many cores the server keeps busy over the coming seconds."""
        begun, used = time.monotonic(), self.server_cpu_seconds()
        time.sleep(max(0.001, seconds))
        return (self.server_cpu_seconds() - used) / (time.monotonic() - begun)

    @contextlib.contextmanager
    def fresh(self) -> Iterator[Team]:
        """A team like this one, whose processes start anew and end with the block."""
        team = replace(self, runners=[])
        try:
            yield team
        finally:
            team.dismiss()

    def dismiss(self, keep: int = 0) -> None:
        leaving, self.runners = self.runners[keep:], self.runners[:keep]
        for runner in leaving:
            runner.commands.close()
        deadline = time.monotonic() + EXIT_SECONDS
        for runner in leaving:
            try:
                runner.process.wait(max(0.01, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                print(f"runner {runner.process.pid} did not end", file=sys.stderr)
                if self.may_kill:
                    runner.process.kill()
            runner.replies.close()


def combine(results: Sequence[Figures]) -> Figures:
    """The figures of a crowd. least_share is 1 when every process did as many jobs."""
    rates = [result["rate"] for result in results]
    return {
        "rate": sum(rates),
        "p50_us": median(result["p50_us"] for result in results),
        "p99_us": max(result["p99_us"] for result in results),
        "cpu_us": sum(result["cpu_us"] * result["rate"] for result in results) / sum(rates),
        "least_share": min(rates) * len(rates) / sum(rates),
    }
