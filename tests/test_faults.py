"""Fails each allocation and backend call of a session in turn, in supervisor and worker alike."""

import contextlib
import itertools
import mmap

import numpy as np
from harness import FAULTY_GPUD, MIB, RefusedError, eventually, floats, request

PADDING = bytes(2 * MIB)  # makes an operand stay in its message


def session(client, length):
    """Each result is right, or else the session ends in an exception."""

    def call(method, *params):
        client.send(request(1, method, *params))
        reply = client.receive()
        if not reply or reply[0] != 1 or reply[2]:
            raise RefusedError(reply)
        return reply[3]

    call("hello", {"ring": True})
    x, y = ([call("alloc", kind, 4096)[0], 0] for kind in ("device", "host"))
    call("memcpy", x, floats(3, 1), 8)
    call("publish", x[0], "x")
    call("open", "x")
    call("sfill", 1024, 1, y, 1)
    assert call("sdot", 2, x, 1, y, 1, None) == [floats(4)]
    operands = [x, 1, 1, y, 1, 1, 0, None, 1, 1]
    assert call("sgemm_batched", "col", "N", "N", 1, 1, 1, 2, *operands, 2) == [floats(6, 2)]
    (spectrum,) = call("srfft", "backward", length, 1, y, 1, 0, None, 1, 0)
    assert round(np.frombuffer(spectrum, np.float32)[0]) == length
    assert call("sreduce", "sum", 1, 1, 2, x, 1, 1, None, 1) == [floats(4)]
    assert call("sgather", 1, 1, 2, x, 1, bytes(8), None, 1) == [floats(3)]
    assert call("stopk", 1, 2, 1, x, 2, None, None)[0] == floats(3)
    assert call("sscal", 1, 2, floats(3) + PADDING, 1) == [floats(6) + PADDING]
    assert call("status")["devices"]


def test_each_call_fails_in_turn(start_daemon, socket_path, monkeypatch):
    (path := socket_path.with_name("countdown")).write_bytes(bytes(4))
    monkeypatch.setenv("GPUD_TEST_COUNTDOWN", str(path))
    with path.open("r+b") as file:
        countdown = memoryview(mmap.mmap(file.fileno(), 0)).cast("i")
    daemon = start_daemon(program=FAULTY_GPUD)
    daemon.connect().check_gemm()  # a worker makes its tables at its first message
    for call in itertools.count(1):
        countdown[0] = call
        with contextlib.suppress(RefusedError, ConnectionError):
            session(daemon.connect(), length=call + 1)  # a new length needs a new plan
        was_reached, countdown[0] = countdown[0] <= 0, 0
        daemon.close_clients()
        eventually(lambda: not daemon.device()["clients"])
        (user,) = daemon.status()["users"]
        assert (user["device_memory"], user["pinned_memory"], user["pinned_buffers"]) == (0, 0, 0)
        if not was_reached:
            break
    assert call > 30
    assert daemon.device()["restarts"] == 0
    session(daemon.connect(), length=2)
