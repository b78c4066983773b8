"""The runner for Python's array libraries: `python_runner.py gpud|cupy|torch`.

It takes runner.c's commands. A job makes a new array from two of float32, and then waits for it.
Each library is called in the fastest way that it has.
"""

import operator
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Job = Callable[[Any, Any], Any]
TOP = 8


def numpy_like(module: Any) -> dict[str, Job]:
    """Each job as NumPy spells it."""
    return {
        "gemm": operator.matmul,
        "stacked-gemm": operator.matmul,
        "add-row": operator.add,
        "row-sums": lambda a, _: a.sum(1),
        "column-sums": lambda a, _: a.sum(0),
        "argmax": lambda a, _: a.argmax(1),
        "topk": lambda a, _: module.sort(a, 1)[:, : -TOP - 1 : -1],
        "transpose": lambda a, _: a.T.copy(),
        "take": lambda a, rows: a[rows],
        "half": lambda a, _: a.astype(np.float16),
        "rfft": lambda a, _: module.fft.rfft(a),
    }


class Library(NamedTuple):
    upload: Callable[[Any], Any]
    jobs: dict[str, Job]
    wait: Callable[[], object]
    download: Callable[[Any], Any]


def open_gpud() -> Library:
    import gpud

    gpu = gpud.connect()
    own: dict[str, Job] = {"topk": lambda a, _: a.topk(TOP)[0], "take": gpud.Array.take}
    return Library(gpu.array, numpy_like(gpud) | own, gpu.wait, gpud.Array.numpy)


def open_cupy() -> Library:
    import cupy  # type: ignore[import-not-found]

    # Its @ adds a generalised ufunc's work to dot's.
    wait = cupy.cuda.get_current_stream().synchronize
    return Library(cupy.asarray, numpy_like(cupy) | {"gemm": cupy.ndarray.dot}, wait, cupy.asnumpy)


def open_torch() -> Library:
    import torch  # type: ignore[import-not-found]

    # torch.cuda.synchronize would switch devices for each call.
    torch.set_grad_enabled(False)
    return Library(
        lambda host: torch.from_numpy(host).cuda(),
        numpy_like(torch)
        | {
            "gemm": torch.mm,
            "stacked-gemm": torch.bmm,
            "half": lambda a, _: a.half(),
            "topk": lambda a, _: a.topk(TOP)[0],
            "transpose": lambda a, _: a.T.contiguous(),
            "take": lambda a, rows: a.index_select(0, rows),
        },
        torch.cuda.current_stream().synchronize,
        lambda tensor: tensor.cpu().numpy(),
    )


def reply(**figures: float) -> None:
    """Without the json module, whose import would count as part of a cold start."""
    print(
        "{" + ", ".join(f'"{name}": {value}' for name, value in figures.items()) + "}", flush=True
    )


def matrix(rows: int, columns: int, seed: int) -> Any:
    """Irregular values, without the slow import of numpy.random."""
    counts = np.arange(rows * columns, dtype=float) + seed % 1000
    return np.sin(counts * counts).astype(np.float32).reshape(rows, columns)


def inputs_of(routine: str, m: int, n: int, k: int, seed: int) -> tuple[Any, Any]:
    if routine == "gemm":
        return matrix(m, k, seed), matrix(k, n, seed + 1)
    if routine == "stacked-gemm":
        a, b = (matrix(m, k * k, seed + each).reshape(m, k, k) for each in (0, 1))
        return a, b
    return matrix(m, n, seed), np.arange(m) ** 2 % m if routine == "take" else matrix(1, n, seed)


class Workload:
    def __init__(self, library: Library, spec: dict[str, str]) -> None:
        if (spec["type"], spec["transpose"]) != ("s", "nn"):
            raise ValueError("this runner has only float32, and no transposed inputs")
        m, n, k, seed = (int(spec[name]) for name in ("m", "n", "k", "seed"))
        self.library, self.routine = library, spec["routine"]
        self.job = library.jobs[self.routine]
        self.inputs = inputs_of(self.routine, m, n, k, seed)
        self.a, self.b = map(library.upload, self.inputs)
        self.result = self.job(self.a, self.b)
        library.wait()

    def repeat_until(self, end_ns: int) -> list[int]:
        """The clock before the first job and after each one."""
        a, b, job, wait = self.a, self.b, self.job, self.library.wait
        clock = time.monotonic_ns
        moments = [clock()]
        while True:
            self.result = job(a, b)
            wait()
            moments.append(now := clock())
            if now >= end_ns:
                return moments

    def run(self, lead_ns: int, start_ns: int, end_ns: int) -> None:
        time.sleep(max(0, lead_ns - time.monotonic_ns()) / 1e9)
        self.repeat_until(start_ns)
        cpu_before = time.process_time_ns()
        moments = self.repeat_until(end_ns)
        cpu_us = (time.process_time_ns() - cpu_before) / 1e3
        samples = np.sort(np.diff(moments)) / 1e3
        reply(
            rate=1e6 / samples.mean(),
            mean_us=samples.mean(),
            p50_us=samples[len(samples) // 2],
            p99_us=samples[len(samples) * 99 // 100],
            cpu_us=cpu_us / len(samples),
        )

    def check(self) -> None:
        """Closely enough to tell TF32 from FP32."""
        exact = (each.astype(float) if each.dtype.kind == "f" else each for each in self.inputs)
        # OpenBLAS's threads would spin on into the next measurement.
        references = numpy_like(np) | {"gemm": lambda a, b: np.einsum("ik,kj->ij", a, b)}
        expected = references[self.routine](*exact)
        error = np.abs(self.library.download(self.result) - expected).max()
        if not error <= 1e-5 * np.abs(expected).max():
            raise ValueError(f"the result is wrong by {error}")


def serve(library: Library) -> None:
    for line in sys.stdin:
        command, *words = line.split()
        if command == "prepare":
            workload = Workload(library, dict(word.split("=") for word in words))
            reply(first_result_ns=time.monotonic_ns())
        elif command == "run":
            workload.run(*map(int, words))
        elif command == "finish":
            workload.check()
            reply()
        else:
            raise ValueError(f"unexpected command: {command}")


if __name__ == "__main__":
    try:
        serve({"gpud": open_gpud, "cupy": open_cupy, "torch": open_torch}[sys.argv[1]]())
    except Exception as failure:
        print(f"error: {type(failure).__name__}: {failure}", flush=True)
        raise
