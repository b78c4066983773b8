"""The table of cases. Sizes that are not a family's limits are drawn from the seed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from random import Random

import measures
from measures import Measure, beside, latency, throughput
from model import (
    CUBLAS_ONLY,
    CUDA,
    DRIVER,
    DRIVER_MPS,
    DROP_IN,
    ECHO,
    GPUD,
    GROUP,
    MPS,
    OPENBLAS,
    PRIVATE,
    SOCKET,
    Case,
    Family,
    Side,
    Target,
    Trial,
    at_least,
    nvblas,
)
from python_cases import builtin_cases, python_cases
from runners import Workload

# Measuring windows, in seconds
TURN, BRIEF, STEADY, LONG = 0.003, 0.05, 0.1, 0.3

TRANSPOSES = ["nn", "nt", "tn", "tt"]


def square(n: int, element: str = "s", memory: str = "device") -> Workload:
    return Workload("gemm", element, m=n, n=n, k=n, memory=memory)


GEMM64 = square(64)
GEMM4096 = square(4096)


def varied(work: Workload) -> Workload:
    """The worker remembers a connection's last few calls, which does not help this one."""
    return replace(work, outputs=64) if work.memory == "device" else work


def describe(work: Workload) -> str:
    """A part of a case's name, such as sgemm-3x5x7-nt-host."""
    size = {
        "gemm": f"{work.m}x{work.n}x{work.k}-{work.transpose}",
        "gemv": f"{work.m}x{work.n}-{work.transpose[0]}",
        "symv": str(work.m),
        "syrk": f"{work.m}x{work.k}",
        "fft3": f"{work.k}x{work.m}x{work.n}",
        **dict.fromkeys(["fft", "ifft", "rfft"], f"{work.n}x{work.m}"),
        **dict.fromkeys(["symm", "ger", "trsm", "fft2"], f"{work.m}x{work.n}"),
    }.get(work.routine, str(work.n))
    size += f"-by{work.batch}" if work.batch > 1 else ""
    return f"{work.type}{work.routine}-{size}" + ("-host" if work.memory == "host" else "")


def peer_trials(peer: Side, work: Workload, measure: Callable[[Workload], Measure]) -> list[Trial]:
    """A CUDA program may leave host operands in place or copy them, and takes the fastest way."""
    ways = {"device": ["none"], "host": ["none", "inputs", "both"], "own": ["both"]}[work.memory]
    return [
        Trial(peer, measure(replace(work, copying=way)), f"copying {way}" if len(ways) > 1 else "")
        for way in ways
    ]


def alone(
    name: str, work: Workload, ratio: float | None, family: Family | None, seconds: float = BRIEF
) -> Case:
    """One process's time for a job, against direct CUDA."""
    peers = peer_trials(CUDA, work, lambda each: latency(each, seconds))
    target = at_least(ratio) if ratio else None
    return Case(name, "us", Trial(GPUD, latency(work, seconds)), peers, target, family)


def crowd(
    name: str, work: Workload, processes: int, ratio: float | None, family: Family | None
) -> Case:
    """Many processes' jobs a second, against MPS."""
    seconds = STEADY if family else LONG
    peers = peer_trials(MPS, work, lambda each: throughput(each, processes, seconds))
    ours = Trial(GPUD, throughput(work, processes, seconds))
    return Case(name, "jobs/s", ours, peers, at_least(ratio) if ratio else None, family)


def family_alone(family: Family, works: list[Workload], ratio: float | None) -> Iterator[Case]:
    for work in dict.fromkeys(works):
        yield alone(f"{family.name}-{describe(work)}", work, ratio, family)


def family_crowd(name: str, works: list[Workload], processes: int, ratio: float) -> Iterator[Case]:
    for work in dict.fromkeys(works):
        yield crowd(f"{name}-{describe(work)}", work, processes, ratio, Family(name))


def headline_cases() -> Iterator[Case]:
    # First, while the daemon's pools hold nothing that could hide a client's share.
    yield Case(
        "client-memory",
        "MiB",
        Trial(GPUD, measures.memory_per_client(GEMM64, 200)),
        [Trial(CUBLAS_ONLY, measures.memory_per_client(GEMM64, 1))],
        Target("< 1 MiB", lambda _ratio, ours, _baseline: ours["value"] < 1),
    )
    yield Case(
        "cold-start",
        "ms",
        Trial(GPUD, measures.cold_start(GEMM64, 15)),
        [Trial(CUBLAS_ONLY, measures.cold_start(GEMM64, 3))],
        at_least(50),
    )
    yield alone("gemm64-latency", GEMM64, 2, None, LONG)
    yield crowd("gemm64-crowd", GEMM64, 12, 2, None)
    yield crowd("gemm64-crowd-host", square(64, memory="host"), 12, 2, None)
    yield alone("gemm64-latency-varied", varied(GEMM64), None, None, LONG)
    yield crowd("gemm64-crowd-varied", varied(GEMM64), 12, None, None)
    teraflops = latency(GEMM4096, LONG, work=2 * 4096**3 / 1e6)
    peers = [Trial(CUDA, teraflops)]
    yield Case("gemm4096", "TFLOP/s", Trial(GPUD, teraflops), peers, at_least(0.97))


def draw_gemm(random: Random, least: int, most: int) -> Workload:
    m, n, k = (random.randint(least, most) for _ in range(3))
    return Workload("gemm", m=m, n=n, k=k, transpose=random.choice(TRANSPOSES))


def draw_gemv(random: Random, least: int, most: int) -> Workload:
    m, n = (random.randint(least, most) for _ in range(2))
    return Workload("gemv", m=m, n=n, transpose=random.choice(["nn", "tn"]))


def draw_vector(random: Random, routine: str, least_bits: int, most_bits: int) -> Workload:
    return Workload(routine, n=round(2 ** random.uniform(least_bits, most_bits)))


def draw_small(random: Random) -> dict[str, list[Workload]]:
    """Each small family's shapes: the drawn ones, then the largest that it covers."""
    level1 = [draw_vector(random, name, 4, 14) for name in ("axpy", "dot", "nrm2", "scal", "copy")]
    maps = [draw_vector(random, name, 4, 14) for name in ("exp", "mul")]
    return {
        "gemm": [*(draw_gemm(random, 1, 96) for _ in range(3)), square(96)],
        "gemv": [*(draw_gemv(random, 1, 256) for _ in range(2)), Workload("gemv", m=256, n=256)],
        "level1": [*level1, Workload("axpy", n=16384)],
        "map": [*maps, Workload("add", n=16384)],
    }


def small_cases(random: Random) -> Iterator[Case]:
    kinds = list(product("sd", ["device", "host"]))
    crowded, streamed = [], []
    for name, shapes in draw_small(random).items():
        works = [replace(shape, type=t, memory=m) for shape in shapes for t, m in kinds]
        yield from family_alone(Family(f"small-{name}", least_mean=2), works, 1)
        crowded += [varied(replace(random.choice(shapes), type=t, memory=m)) for t, m in kinds]
        streamed += [  # an odd number, since scal by -1 undoes itself
            replace(random.choice(shapes), type=t, memory=m, burst=201)
            for t, m in [("s", "device"), ("d", "device"), (random.choice("sd"), "host")]
        ]
    yield from family_alone(Family("stream"), streamed, 2.5)
    resident = [varied(work) for work in streamed if work.memory == "device"]
    yield from family_alone(Family("stream-varied"), resident, 2.5)
    for processes in 4, 12:
        yield from family_crowd(f"crowd-{processes}", crowded, processes, 2.5)


def fft_cases(random: Random) -> Iterator[Case]:
    lengths = [64, 2 ** random.randint(7, 9), 2 ** random.randint(10, 11), 4096]
    singles = [Workload("fft", t, n=n) for n in lengths for t in "cz"]
    odd = [Workload("fft", t, n=random.randint(64, 4095) | 1) for t in "cz"]
    batches = [replace(work, m=random.randint(8, 512)) for work in singles[::3] + odd[:1]]
    yield from family_alone(Family("fft-single"), singles, 2)
    yield from family_alone(Family("fft-odd"), odd, None)
    yield from family_alone(Family("fft-batch"), batches, 0.9)
    yield from family_crowd("fft-crowd-single", random.sample(singles, 4), 12, 2)
    yield from family_crowd("fft-crowd-batch", random.sample(batches, 2), 12, 0.9)


def mid_cases(random: Random) -> Iterator[Case]:
    works = [
        replace(shape, type=element)
        for element in "sd"
        for shape in (
            draw_gemm(random, 97, 256),
            draw_gemm(random, 256, 900),
            draw_gemv(random, 257, 2048),
            draw_vector(random, random.choice(["axpy", "dot"]), 15, 21),
            draw_vector(random, random.choice(["exp", "mul"]), 15, 21),
        )
    ]
    works.append(replace(draw_gemm(random, 97, 400), memory="host"))
    yield from family_alone(Family("mid-alone"), works, 0.9)
    yield from family_crowd("mid-crowd", random.sample(works, 6), 12, 0.9)


def library_cases(random: Random) -> Iterator[Case]:
    """Small and mid-sized jobs of kinds that the lane leaves to cuBLAS and cuFFT."""
    works = []
    for least, most in (8, 96), (97, 700):
        shape = draw_gemm(random, least, most)
        works += [
            replace(shape, type=random.choice("cz")),
            Workload("symm", random.choice("sd"), m=shape.m, n=shape.n),
            Workload("symv", random.choice("sd"), m=3 * shape.k),
            Workload("fft2", random.choice("cz"), m=shape.m // 2, n=shape.n // 2),
            Workload("syrk", random.choice("sd"), m=shape.m, k=shape.k),
            Workload("ger", random.choice("sd"), m=3 * shape.m, n=3 * shape.n),
            Workload("trsm", random.choice("sd"), m=shape.m, n=shape.n),
            Workload("ifft", random.choice("cz"), m=shape.m // 8, n=6 * shape.n),
            Workload("fft3", random.choice("cz"), m=shape.m // 8, n=shape.n // 8, k=16),
            Workload("rfft", random.choice("sd"), m=shape.m // 8, n=8 * shape.n),
            replace(draw_gemm(random, 8, 96), type=random.choice("sd"), batch=shape.k),
        ]
    yield from family_alone(Family("library"), works, 0.9)
    yield from family_crowd("library-crowd", works[::3], 12, 0.9)


def solver_cases() -> Iterator[Case]:
    for n in 256, 512, 1024, 2048, 4096:
        work = Workload("cg", "d", m=n, n=n)
        yield alone(f"cg-{n}", work, 2 if n == 256 else 1, Family("cg"), STEADY)


def large_cases(random: Random) -> Iterator[Case]:
    works = [replace(draw_gemm(random, 1500, 3000), type=element) for element in "sdcz"]
    works += [square(4096, element) for element in ("f16", "bf16", "tf32")]
    works += [
        replace(draw_gemv(random, 7000, 8000), type="d"),
        draw_vector(random, "axpy", 25, 25),
        draw_vector(random, "mul", 25, 25),
        Workload("fft", "c", n=4096, m=8192),
        Workload("fft", "z", n=random.randint(1000, 2000), m=8192),
    ]
    yield from family_alone(Family("large"), works, 0.97)


def host_memory_cases(random: Random) -> Iterator[Case]:
    own = [square(2048), replace(draw_gemm(random, 1500, 3000), type="d"), square(4096)]
    own += [Workload("fft", "c", n=1024, m=2048), Workload("fft", "z", n=4096, m=2048)]
    for work in own:
        yield alone(f"own-{describe(work)}", replace(work, memory="own"), 2, Family("own"), LONG)
    lesser = [draw_gemm(random, 1, 96), draw_gemm(random, 97, 900), draw_gemv(random, 1, 2048)]
    lesser += [draw_vector(random, "axpy", 4, 20), Workload("fft", "c", n=1024)]
    yield from family_alone(Family("own-small"), [replace(w, memory="own") for w in lesser], None)
    greater = [draw_gemm(random, 900, 3000), draw_gemv(random, 2048, 4096)]
    greater += [draw_vector(random, "axpy", 20, 23), Workload("fft", "c", n=1024, m=2048)]
    shared = [replace(work, memory="host") for work in greater]
    yield from family_alone(Family("host-large"), shared, None)
    directions = {"up": ("host", "device"), "down": ("device", "host")}
    for (direction, (source, sink)), mib in product(directions.items(), [1, 16, 128]):
        work = Workload("memcpy", n=mib << 18, memory=source, output_memory=sink)
        speed = latency(work, BRIEF, work=(mib << 20) / 1e3)
        ours, peers = Trial(GPUD, speed), [Trial(CUDA, speed)]
        yield Case(
            f"copy-{direction}-{mib}mib", "GB/s", ours, peers, at_least(0.95), Family("copy")
        )


def sharing_cases() -> Iterator[Case]:
    yield Case(
        "crowd-256",
        "jobs/s",
        Trial(GPUD, throughput(GEMM64, 256, 1)),
        [
            Trial(MPS, throughput(GEMM64, count, LONG), f"{count} processes")
            for count in (12, 16, 24, 48)
        ],
        Target("2x, fair", lambda ratio, ours, _: ratio >= 2 and ours["least_share"] >= 0.5),
    )
    waking = latency(replace(GEMM64, period_us=10_000), 0.5)
    within = Target("+100 us", lambda _ratio, ours, baseline: ours["value"] <= baseline + 100)
    yield Case("idle-wake", "us", Trial(GPUD, waking), [Trial(CUDA, waking)], within)
    small = beside(GEMM64, [GEMM4096], "p99_us", 0.5)
    yield Case("beside-small-p99", "us", Trial(GPUD, small), [Trial(MPS, small)], at_least(1))
    mixed = beside(GEMM64, [GEMM4096, Workload("gemv", m=4000, n=4000)], "p99_us", 0.5)
    yield Case("beside-mixed-p99", "us", Trial(GPUD, mixed), [Trial(MPS, mixed)], at_least(1))
    middling = beside(Workload("gemv", m=2000, n=2000), [square(700)], "mean_us", LONG)
    yield Case("beside-mid-time", "us", Trial(GPUD, middling), [Trial(MPS, middling)])
    yield Case(
        "beside-large-time",
        "us",
        Trial(GPUD, beside(GEMM4096, [GEMM64], "mean_us", LONG)),
        [Trial(GPUD, beside(GEMM4096, [], "mean_us", LONG))],
        at_least(0.9),
        peer_name="gpud alone",
    )


def scaling_cases(on_gpu: bool) -> Iterator[Case]:
    """Cases that compare gpud with itself or with a limit, and so need no GPU."""
    visitor = replace(GEMM64, reconnect=1, period_us=4000)
    yield Case("connect", "us", Trial(GPUD, latency(visitor, LONG)), [], at_least(1), limit=2000)
    yield Case(
        "connect-churn-p99",
        "us",
        Trial(GPUD, beside(GEMM64, [visitor] * 4, "p99_us", 0.5)),
        [Trial(GPUD, beside(GEMM64, [], "p99_us", STEADY))],
        Target(
            "+2 ms at 1000/s",
            lambda _, ours, quiet: ours["value"] < quiet + 2000 and ours["neighbours_rate"] > 950,
        ),
        peer_name="gpud alone",
    )
    yield Case(
        "idle-cost",
        "% core",
        Trial(GPUD, measures.among_idle_clients(GEMM64, 1000, measures.idle_cost(on_gpu))),
        [],
        Target("1x, GPU 0%", lambda ratio, ours, _: ratio > 1 and not ours.get("gpu_utilisation")),
        limit=0.5,
    )
    job = latency(GEMM64, STEADY)
    many, few = (Trial(GPUD, measures.among_idle_clients(GEMM64, n, job)) for n in (1000, 10))
    yield Case("flat-clients-1000", "us", many, [few], at_least(0.9), peer_name="10 clients")
    many, few = (Trial(GPUD, throughput(GEMM64, n, LONG)) for n in (1000, 10))
    yield Case("flat-busy-1000", "jobs/s", many, [few], at_least(0.9), peer_name="10 clients")
    work = varied(GEMM64)
    many, few = (Trial(GPUD, measures.among_buffers(work, n, STEADY)) for n in (100_000, 100))
    yield Case("flat-buffers-100000", "us", many, [few], at_least(0.9), peer_name="100 buffers")


def transport_cases() -> Iterator[Case]:
    """The least job that there is, so that the time is the transport's."""
    least = latency(Workload("scal"), STEADY)
    echo = [Trial(ECHO, latency(Workload("scal", memory="own"), STEADY))]
    yield Case("transport-ring", "us", Trial(GPUD, least), echo)
    yield Case("transport-socket", "us", Trial(SOCKET, least), echo)


def socket_cases(random: Random) -> Iterator[Case]:
    inline = [GEMM64, draw_gemm(random, 200, 600), Workload("fft", "c", n=1024)]
    inline.append(draw_gemm(random, 1000, 2000))
    for work in [GEMM64, *(replace(work, memory="own") for work in inline)]:
        name = f"socket-{describe(work)}" + ("-inline" if work.memory == "own" else "")
        case = alone(name, work, None, Family("socket"))
        yield replace(case, gpud=replace(case.gpud, side=SOCKET))


def nvblas_trials(job: Measure, side: int) -> list[Trial]:
    return [
        Trial(nvblas(tile, autopin), job, f"tile {tile}, autopin {autopin}")
        for tile, autopin in product([1024, 2048, 4096], [False, True])
        if side // 4 <= tile < 2 * side
    ]


def drop_in_cases(random: Random) -> Iterator[Case]:
    odd = [random.randint(8, 100), random.randint(100, 1000)]
    for n in sorted({8, 16, 32, 64, 128, 256, 384, 512, 768, 1024, 2048, 4096, 8192, *odd}):
        # Bursts keep the clock's own cost out of the shortest calls.
        work = replace(square(n, "d", "own"), burst=max(1, 2**18 // n**3))
        seconds, rounds = (TURN, 101) if n < 512 else (STEADY, 1)
        preloaded, direct = measures.with_and_without_preload(work, seconds, rounds)
        ours = Trial(DROP_IN, measures.once_settled(preloaded, work) if n == 8 else preloaded)
        job = latency(work, STEADY)
        if n < 8192:
            name, peers = f"dropin-openblas-{n}", [Trial(DROP_IN, direct, "bypassed: OpenBLAS")]
            yield Case(name, "us", ours, peers, at_least(1 / 1.05), Family("dropin-openblas"))
        if n >= 1024:
            peers = nvblas_trials(job, n)
            yield Case(f"dropin-dgemm-{n}", "us", Trial(DROP_IN, job), peers, at_least(2))
    shape = draw_gemm(random, 1024, 2048)
    for drawn in (
        replace(draw_gemm(random, 1024, 3000), type="d"),
        shape,
        Workload("symm", "d", m=shape.m, n=shape.n),
        Workload("syrk", "d", m=shape.n, k=shape.k),
        Workload("trsm", "d", m=shape.k, n=shape.m),
    ):
        job = latency(replace(drawn, memory="own"), STEADY)
        ours, peers = Trial(DROP_IN, job), nvblas_trials(job, max(drawn.m, drawn.n, drawn.k))
        name = f"dropin-level3-{describe(drawn)}"
        yield Case(name, "us", ours, peers, at_least(2), Family("dropin-level3"))


def kernel_cases() -> Iterator[Case]:
    """A user's own kernel, which adds 1,024 floats."""
    work = Workload("add", n=1024)
    # The pause lets the daemon replace the spare worker that the last process took.
    ours = Trial(PRIVATE, measures.cold_start(work, 5, pause=1.5))
    direct = [Trial(DRIVER, measures.cold_start(work, 3))]
    yield Case("kernel-cold-start", "ms", ours, direct, at_least(10))
    job, many = latency(work, LONG), throughput(work, 12, LONG)
    yield Case("kernel-latency", "us", Trial(PRIVATE, job), [Trial(DRIVER, job)], at_least(1))
    run = latency(replace(work, burst=200), STEADY)
    yield Case("kernel-stream", "us", Trial(PRIVATE, run), [Trial(DRIVER, run)])
    group = Trial(GROUP, many)
    yield Case("kernel-crowd", "jobs/s", group, [Trial(DRIVER, many)], at_least(30))
    yield Case("kernel-crowd-mps", "jobs/s", group, [Trial(DRIVER_MPS, many)], at_least(1))


def series_cases() -> Iterator[Case]:
    """Latency against size, for plot.py."""
    for n in 8, 16, 32, 64, 96, 128, 256, 512, 1024, 2048:
        case = alone(f"series-cuda-{n}", square(n), None, Family("series-cuda"))
        yield case
        on_cpu = [Trial(OPENBLAS, latency(square(n, memory="own"), BRIEF))]
        yield replace(case, name=f"series-cpu-{n}", peers=on_cpu, family=Family("series-cpu"))


def cases_without_gpu() -> list[Case]:
    return [*transport_cases(), *scaling_cases(on_gpu=False)]


def all_cases(seed: int, on_gpu: bool) -> list[Case]:
    drawn = [
        small_cases,
        fft_cases,
        mid_cases,
        library_cases,
        large_cases,
        host_memory_cases,
        socket_cases,
        drop_in_cases,
        builtin_cases,
    ]
    return [
        *headline_cases(),
        # A generator each, so that a change to one family leaves the others' sizes alone.
        *(case for cases in drawn for case in cases(Random(f"{seed} {cases.__name__}"))),
        *solver_cases(),
        *series_cases(),
        *transport_cases(),
        *sharing_cases(),
        *scaling_cases(on_gpu),
        *python_cases(GEMM64, LONG),
        *kernel_cases(),  # last, since the daemon holds a spare worker from then on
    ]
