"""Speaks to the daemon with nothing but msgpack, and pins the bytes on the wire."""

import mmap
import os
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import msgpack
import numpy as np
import pytest
from harness import (
    FIRST_GEMM,
    PATIENCE,
    ROOT,
    Client,
    RefusedError,
    Ring,
    eventually,
    floats,
    gemm_params,
    notification,
    request,
)

A, B, PRODUCT = floats(1, 2, 3, 4), floats(5, 6, 7, 8), floats(19, 22, 43, 50)


def test_status(daemon, either_client):
    status = either_client.call("status")
    (device,) = status["devices"]
    assert (status["pid"], status["socket"]) == (daemon.process.pid, daemon.path)
    assert (device["state"], device["last_error"]) == ("ready", None)
    assert device["kind"] in ("cpu", "cuda")
    either_client.check_gemm()
    assert either_client.call("status")["devices"][0]["jobs"] > device["jobs"]


def test_status_counts_a_clients_jobs_and_memory(daemon, client):
    eventually(lambda: not daemon.status()["clients"])
    handle, _ = client.call("alloc", "device", 1000)
    client.check_gemm()
    expected = {"pid": os.getpid(), "uid": os.getuid(), "device": 0, "jobs": 1}
    (seen,) = daemon.status()["clients"]
    assert seen.items() >= {**expected, "memory_bytes": 1000}.items()
    client.call("free", handle)
    assert daemon.status()["clients"][0]["memory_bytes"] == daemon.device()["memory_bytes"] == 0


def test_api_info_lists_what_the_manual_does(either_client):
    methods = {method["name"]: method for method in either_client.call("api_info")["methods"]}
    page = (ROOT / "docs" / "operations.md").read_text().split("## Choices")[0]
    names = re.findall(r"^\| ((?:`\w+` )+)\|", page, re.MULTILINE)
    assert set(methods) == set("".join(names).replace("`", "").split())
    assert methods["sscal"]["params"] == [
        {"name": "n", "kind": "count"},
        {"name": "alpha", "kind": "scalar", "type": "float32", "access": "in"},
        {"name": "x", "kind": "operand", "type": "float32", "access": "inout"},
        {"name": "incx", "kind": "step"},
    ]


def test_a_wrong_call_leaves_the_connection_open(either_client):
    with pytest.raises(RefusedError, match=r'^not_found: there is no method "sgem"'):
        either_client.call("sgem")
    with pytest.raises(RefusedError, match=r"^invalid: sgemm takes 14 params, not 1"):
        either_client.call("sgemm", 1)
    either_client.send(b"\x94\x00\x07\xa2\xff\xfe\x90")  # a name that is not UTF-8
    assert '"??"' in either_client.receive()[2]
    either_client.check_gemm()


def test_forms_of_scalars_and_choices(client):
    for alpha in 2, 2.0, floats(2), client.upload(floats(2)):
        assert client.call("sscal", 2, alpha, floats(1, 2), 1) == [floats(2, 4)]
    assert client.call("cscal", 1, floats(0, 1), floats(1, 2), 1) == [floats(-2, 1)]
    assert client.call("sgemm", 101, 111, 111, *gemm_params(2, A, B, None)[3:]) == [PRODUCT]


def test_inline_outputs_come_back_whole_and_in_order(client):
    assert client.call("sfill", 2, 9, floats(1, 2, 3, 4), 2) == [floats(9, 2, 9, 4)]
    assert client.call("sfill", 2, 9, None, 2) == [floats(9, 0, 9)]
    assert client.call("sfill", 0, 9, None, 1) == [b""]
    assert client.call("sswap", 4, A, 1, B, 1) == [B, A]


def test_large_inline_data_as_the_first_message(client):
    x = np.arange(6 << 20, dtype=np.float32)
    (y,) = client.call("sscal", x.size, 2, x.tobytes(), 1)
    assert np.array_equal(np.frombuffer(y, np.float32), 2 * x)


@pytest.mark.parametrize("number", [1, 200, 1000, 100_000])  # each moves the operands' alignment
def test_large_inline_operands_among_other_messages(client, number):
    n = 400_001
    x, y = np.arange(2 * n, dtype=np.float64).reshape(2, n)
    gapped = np.stack([x, np.zeros(n)], 1).tobytes()[:-8]
    exchanges = [
        (["dswap", n, x.tobytes(), 1, y.tobytes(), 1], [y.tobytes(), x.tobytes()]),
        (["sswap", 4, A, 1, B, 1], [B, A]),
        (["dcopy", n, x.tobytes(), 1, None, 2], [gapped]),
        (["dcopy", n, x.tobytes(), 1, bytes(16 * n), 2], [gapped + bytes(8)]),
        (["dfill", n, 0, None, 1], [bytes(8 * n)]),
        (["dasum", n, x.tobytes(), 1, None], [x.sum().tobytes()]),
        (["dswap", 0, b"", 1, x.tobytes(), 1], [b"", x.tobytes()]),
        (["dcopy", 1, x.tobytes(), 1, bytes(8), 1], [bytes(8)]),
    ]
    requests = b"".join(request(number, *call) for call, _ in exchanges)
    with ThreadPoolExecutor() as pool:
        pool.submit(client.send, notification("dscal", n, 2, x.tobytes(), 1) + requests)
        for call, outputs in exchanges:
            is_right = client.receive() == [1, number, None, outputs]
            assert is_right, call[0]


def test_buffers_and_notifications(client):
    a, b, c = client.upload(A), client.upload(B), client.upload(bytes(32))
    client.notify("sgemm", *gemm_params(2, a, b, [c[0], 16]))
    client.notify("saxpy", 4, 1, A, 1, c, 1)
    assert client.call("wait") is None
    assert client.download(c, 32) == A + PRODUCT


def test_host_memory_is_shared(client):
    handle, _ = client.call("alloc", "host", 16)
    memory = client.map_received()
    memory[:16] = A
    assert client.call("sscal", 4, 2, [handle, 0], 1) == []
    assert memory[:16] == floats(2, 4, 6, 8)


@pytest.mark.parametrize("found_by", ["the checks", "the device"])
def test_jobs_behind_a_failed_one_are_skipped_until_wait(client, found_by):
    x, indices = client.upload(floats(1)), client.upload(np.int64(5).tobytes())
    bad = ["sgather", 1, 1, 1, x, 1, indices, x, 1]
    if found_by == "the checks":
        bad = ["sscal", 2, 0, x, 1]
    double = notification("sscal", 1, 2, x, 1)
    client.send(double + notification(*bad) + 100 * double + notification("nothing"))
    assert client.call("sync") is None
    with pytest.raises(RefusedError, match=f"^range: {bad[0]}: "):
        client.call("wait")
    assert client.call("wait") is None
    assert client.download(x, 4) == floats(2)


def test_a_job_request_reports_the_held_error(client):
    client.notify("alloc", "device", 1)
    with pytest.raises(RefusedError, match="alloc must be sent as a request"):
        client.check_gemm()
    client.check_gemm()


def test_pipelined_requests_are_answered_in_order(client):
    kinds = [["status"], ["nothing"], ["sscal", 4, 2, A, 1], ["alloc", "device", 8], ["wait"]]
    client.send(b"".join(request(number, *kinds[number % 5]) for number in range(1000)))
    for number in range(1000):
        reply = client.receive()
        assert (reply[1], reply[2] is not None) == (number, number % 5 == 1)


def test_half_close_still_gets_every_reply(either_client):
    """The first replies fill the socket, so the job waits until they are read."""
    either_client.send(40 * request(1, "api_info") + request(2, "sswap", 4, A, 1, B, 1) + b"\x94")
    either_client.socket.shutdown(socket.SHUT_WR)
    *descriptions, last = iter(either_client.receive, None)
    assert (len(descriptions), last) == (40, [1, 2, None, [B, A]])


def test_a_byte_at_a_time(daemon, either_client):
    for byte in request(2**32 - 1, "sgemm", *gemm_params(2, A, B, None)):
        either_client.send(bytes([byte]))
        daemon.status()  # a pause in which the daemon reads it
    assert either_client.receive() == [1, 2**32 - 1, None, [PRODUCT]]


def test_hello_may_follow_status(client):
    (device,) = client.call("status")["devices"]
    described = client.call("hello", {"device": 0, "worker": "shared"})
    assert (described["kind"], described["name"]) == (device["kind"], device["name"])


@pytest.mark.parametrize(
    "earlier",
    [
        request(9, "hello", {}),
        request(9, "hello", None),
        request(9, "sync"),
        notification("nothing"),
        notification("doorbell"),
    ],
)
def test_a_late_hello_is_refused_rather_than_ignored(client, earlier):
    client.send(earlier + request(1, "hello", {"worker": "private"}))
    reply = next(reply for reply in iter(client.receive, None) if reply[1] == 1)
    assert str(reply[2]).startswith("invalid: hello must come before")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"device": "7"}, '^not_found: there is no device "7"'),
        ({"colour": "red"}, '^invalid: there is no option "colour"'),
        ({"worker": "mine"}, "shared or private"),
        ({"near": 300 * "x"}, "the option near"),
        ([], "options must be a map"),
    ],
)
def test_a_refused_hello_ends_the_connection(client, options, complaint):
    with pytest.raises(RefusedError, match=complaint):
        client.call("hello", options)
    assert client.receive() is None


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({0: "diagonal"}, 'invalid: sgemm: layout is "diagonal"; it must be one of row'),
        ({1: 7}, "invalid: sgemm: transa is 7"),
        ({3: -1}, "invalid: sgemm: m is -1"),
        ({4: 2.0}, "invalid: sgemm: n must be an integer"),
        ({5: 2**64 - 1}, "invalid: sgemm: k is .* past the limit"),
        ({6: b"123"}, "invalid: sgemm: alpha must be"),
        ({7: A[:-1]}, "range: sgemm: a needs 16 bytes .* has 15"),
        ({7: None}, "invalid: sgemm: a must be"),
        ({8: 1}, "invalid: sgemm: lda is 1; it must be at least 2"),
        ({9: [1]}, "invalid: sgemm: b is a list"),
        ({9: [0, 0]}, "handle: sgemm: b is not a buffer"),
        ({3: 2**48, 8: 2**48}, r"range: sgemm: a would span more than 2\^48"),
        ({13: 2**40}, "limit: sgemm: the reply would pass 256 MiB"),
    ],
)
def test_a_wrong_argument_is_named(client, changes, complaint):
    params = [changes.get(i, param) for i, param in enumerate(gemm_params(2, A, B, None))]
    with pytest.raises(RefusedError, match="^" + complaint):
        client.call("sgemm", *params)
    client.check_gemm()


@pytest.mark.parametrize(
    ("offset", "complaint"),
    [(12, "range"), (20, "range"), (2**64 - 4, "range"), (-4, "invalid"), (2, ".*not aligned")],
)
def test_a_wrong_offset_changes_nothing(client, offset, complaint):
    x = client.upload(A)
    with pytest.raises(RefusedError, match="^" + complaint):
        client.call("sscal", 2, 0, [x[0], offset], 1)
    assert client.download(x, 16) == A


def test_stale_foreign_and_wrong_kind_handles(daemon, client):
    foreign, _ = daemon.connect().upload(A)
    stale, _ = client.upload(A)
    client.call("free", stale)
    live = client.upload(B)  # takes the stale one's place in the table
    of_another_kind = live[0] | 1 << 20
    for handle in stale, foreign, of_another_kind, live[0] + 1, 0, 2**64 - 1:
        with pytest.raises(RefusedError, match=r"^handle: sscal: x "):
            client.call("sscal", 1, 0, [handle, 0], 1)
        with pytest.raises(RefusedError, match=r"^handle: buffer "):
            client.call("free", handle)
    assert client.download(live, 16) == B


@pytest.mark.parametrize("kind", ["device", "host"])
def test_no_memory(client, kind):
    with pytest.raises(RefusedError, match=f"^no_memory: .* bytes of {kind} memory"):
        client.call("alloc", kind, 2**47)
    client.check_gemm()


def test_a_new_buffer_holds_nobodys_data(daemon):
    for size in 2 * [64, 1 << 12, 1 << 20]:
        first, second = daemon.connect(), daemon.connect()
        first.call("free", first.upload(size * b"s")[0])
        assert not any(second.download([second.call("alloc", "device", size)[0], 0], size))


def test_a_job_through_the_ring(client):
    ring, x = client.open_ring(), client.upload(A)
    ring.put(notification("saxpy", 4, 1, B + bytes(300), 1, x, 1))
    ring.put(notification("sscal", 5, 1, x, 1))
    client.notify("doorbell")
    eventually(lambda: ring.words[Ring.FINISHED] == ring.position)
    assert ring.words[Ring.FAILED]
    with pytest.raises(RefusedError, match=r"^range: sscal"):
        client.call("wait")
    assert (ring.words[Ring.FAILED], client.download(x, 16)) == (0, floats(6, 8, 10, 12))
    eventually(lambda: ring.words[Ring.ASLEEP])


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (b"\x94\x00\x01\xa4wait\x90", b"\x94\x01\x01\xc0\xc0"),
        (
            b"\x94\x00\xcd\x01\x00\xa5sscal\x94\x01\x02\xc4\x04\x00\x00\x80\x3f\x01",
            b"\x94\x01\xcd\x01\x00\xc0\x91\xc4\x04\x00\x00\x00\x40",
        ),
        (
            b"\x94\x00\x02\xa5sscal\x94\xff\x02\xc0\x01",
            b"\x94\x01\x02\xd9\x30invalid: sscal: n is -1; it must not be negative\xc0",
        ),
        (
            b"\x93\x02\xdb\xff\xff\xff\xff",
            b"\x93\x02\xa7closing\x91\xd9\x2aprotocol: a message is longer than 256 MiB",
        ),
    ],
)
def test_golden_answers(client, sent, answer):
    client.send(sent)
    client.socket.shutdown(socket.SHUT_WR)
    assert b"".join(iter(client.receive_bytes, b"")) == answer


def reply_with_memory(peer, number, result, size):
    descriptor = os.memfd_create("mock")
    os.ftruncate(descriptor, size)
    socket.send_fds(peer.socket, [msgpack.packb([1, number, None, result])], [descriptor])
    peer.descriptors.append(descriptor)
    return mmap.mmap(descriptor, size)


def test_golden_bytes_from_the_library(socket_path):
    """Plays the daemon for the first example."""
    with socket.create_server(str(socket_path), family=socket.AF_UNIX) as server:
        server.settimeout(PATIENCE)
        environment = {**os.environ, "GPUD_SOCKET": str(socket_path)}
        program = subprocess.Popen([FIRST_GEMM], env=environment, stdout=subprocess.PIPE)
        peer = Client(server.accept()[0])
    try:
        assert peer.receive_bytes() == b"\x94\x00\x01\xa5hello\x91\x81\xa4ring\xc3"
        device = {"kind": "cpu", "name": "mock", "spin_us": 0, "ring": 0, "new_field": []}
        ring = Ring(reply_with_memory(peer, 1, device, Ring.BYTES))
        assert ring.take() == b"\x94\x00\x02\xa5alloc\x92\xa4host\xce\x00\x01\x00\x00"
        staging = reply_with_memory(peer, 2, [7, 0], 1 << 16)
        assert ring.take() == b"\x93\x02\xa5sgemm\x9e" + bytes.fromhex(
            "65 6f 6f 02 02 02 ca3f800000 920700 02 9207cd0100 02 ca00000000 9207cd0200 02"
        )
        assert ring.take() == b"\x94\x00\x00\xa4sync\x90"
        assert (staging[:16], staging[256:272]) == (A, B)
        staging[512:528] = floats(4, 3, 2, 1)
        ring.words[Ring.FINISHED] = ring.position
        peer.send(b"\x94\x01\x00\xc0\xc0")
        assert program.communicate(timeout=PATIENCE)[0] == b"4 3\n2 1\non mock\n"
    finally:
        program.kill()
        peer.close()
