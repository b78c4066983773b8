"""Several users on one daemon: who may use what, quotas, and fairness."""

import contextlib
import os
import select
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import (
    FIRST_GEMM,
    MIB,
    eventually,
    floats,
    gemm_params,
    notification,
    request,
    run,
    witnessed,
)

ALICE, BOB, STAFF = 60001, 60002, 60100


def on(client, device, **options):
    client.call("hello", {"device": device, **options})
    return client


def held(daemon, resource):
    return sum(user[resource] for user in daemon.status()["users"])


def test_who_may_use_which_device(start_daemon):
    rules = f"[limits]\ndevices = none\n[group {STAFF}]\ndevices = 1, 2\n[user {BOB}]\ndevices = 0"
    daemon = start_daemon("cpu,cpu,cpu", config=rules)
    assert daemon.connect_as(ALICE).refusal("sync").startswith("denied: ")
    for _ in range(4):
        daemon.connect_as(ALICE, [STAFF]).check_gemm()
    assert [device["clients"] for device in daemon.status()["devices"]] == [0, 2, 2]
    assert "devices = 0" in daemon.connect_as(BOB, [STAFF]).refusal("hello", {"device": 1})
    seen = daemon.connect_as(BOB).call("status")["devices"]
    assert [device["allowed"] for device in seen] == [True, False, False]


def test_a_socket_that_is_not_for_you_names_its_group(start_daemon, socket_path):
    daemon = start_daemon()
    daemon.connect_as(ALICE)
    os.chown(daemon.path, -1, STAFF)
    os.chmod(daemon.path, 0o660)
    (program := socket_path.with_name("program")).write_bytes(FIRST_GEMM.read_bytes())
    program.chmod(0o755)
    options = {"user": ALICE, "env": {**os.environ, "GPUD_SOCKET": daemon.path}}
    assert f"{daemon.path} is for members of group {STAFF}" in run(program, **options).stderr
    assert run(program, extra_groups=[STAFF], **options).returncode == 0


@pytest.mark.parametrize(
    ("kind", "quota"), [("device", "device_memory"), ("host", "pinned_memory")]
)
def test_memory_is_summed_over_devices(start_daemon, device, kind, quota):
    daemon = start_daemon(f"{device},{device}", config=f"[limits]\n{quota} = 10M")
    first, second = on(daemon.connect(), 0), on(daemon.connect(), 1)
    handle, _ = first.call("alloc", kind, 6 * MIB)
    refusal = second.refusal("alloc", kind, 6 * MIB)
    assert refusal.startswith("limit: ")
    assert f"{quota} limit of 10.0 MiB" in refusal
    first.call("free", handle)
    second.call("alloc", kind, 6 * MIB)
    os.kill(daemon.device(1)["worker_pid"], signal.SIGKILL)
    eventually(lambda: held(daemon, quota) == 0)
    first.call("alloc", kind, 6 * MIB)
    daemon.connect_as(BOB).call("alloc", kind, 6 * MIB)
    daemon.close_clients()
    eventually(lambda: held(daemon, quota) == 0)


@pytest.mark.parametrize(
    ("kind", "limit"),
    [
        ("device", "device_memory = 100M"),
        ("host", "pinned_memory = 100M"),
        ("host", "pinned_buffers = 1"),
    ],
)
def test_a_closed_connection_leaves_room_at_once(start_daemon, device, kind, limit):
    daemon = start_daemon(device, config=f"[limits]\n{limit}")
    stayer = daemon.connect()
    for _ in range(5):
        leaver = daemon.connect()
        x = [leaver.call("alloc", kind, 80 * MIB)[0], 0]
        leaver.call("sscal", 20 * MIB, 2.0, x, 1)  # a first call can take long
        assert stayer.refusal("alloc", kind, 80 * MIB).startswith("limit: ")
        leaver.notify("sscal", 20 * MIB, 2.0, x, 1)
        leaver.close()
        stayer.call("free", stayer.call("alloc", kind, 80 * MIB)[0])


def test_work_areas_count(start_daemon, device):
    daemon = start_daemon(device, config="[limits]\ndevice_memory = 5M")
    client, length = daemon.connect(), MIB // 4
    x = [client.call("alloc", "device", 4 * MIB)[0], 0]
    strided = ["forward", "backward", length, 1, x, 2, 0, x, 2, 0]
    assert "device_memory limit" in client.refusal("cfft", *strided)
    assert held(daemon, "device_memory") == 4 * MIB


def test_a_private_worker_counts(start_daemon):
    daemon = start_daemon(config="[limits]\ndevice_memory = 10M\nprivate_workers = 1")
    shared = daemon.connect()
    shared.call("alloc", "device", 3 * MIB)
    private = on(daemon.connect(), 0, worker="private")
    assert "device_memory limit" in private.refusal("alloc", "device", 8 * MIB)
    private.call("alloc", "device", 6 * MIB)
    eventually(lambda: held(daemon, "device_memory") == 9 * MIB)
    assert "device_memory limit" in shared.refusal("alloc", "device", 2 * MIB)
    assert "private_workers limit" in daemon.connect().refusal("hello", {"worker": "private"})
    private.close()
    eventually(lambda: held(daemon, "device_memory") == 3 * MIB)


def test_what_a_private_worker_frees_is_free_at_once(start_daemon):
    daemon = start_daemon(config="[limits]\ndevice_memory = 1G")
    shared, private = daemon.connect(), on(daemon.connect(), 0, worker="private")
    for _ in range(2):
        handle, _ = private.call("alloc", "device", 700 * MIB)
        assert "device_memory limit" in shared.refusal("alloc", "device", 700 * MIB)
        private.send(notification("free", handle))
        private.call("wait")
        shared.call("free", shared.call("alloc", "device", 700 * MIB)[0])
    assert private.refusal("free", handle)
    assert held(daemon, "device_memory") == 0


def test_one_of_two_racing_private_workers_is_refused(start_daemon):
    daemon = start_daemon(config="[limits]\ndevice_memory = 1G")
    rivals = [on(daemon.connect(), 0, worker="private") for _ in range(2)]
    for client in rivals:
        client.send(request(1, "alloc", "device", 700 * MIB))
    (refusal,) = (error for client in rivals if (error := client.receive()[2]))
    assert refusal.startswith("limit: ")
    assert "device_memory limit of 1.0 GiB" in refusal
    assert held(daemon, "device_memory") == 700 * MIB
    for client in rivals:
        client.check_gemm()


def test_a_grant_ends_with_its_connection(start_daemon):
    daemon = start_daemon(config="[limits]\ndevice_memory = 10M")
    stayer = on(daemon.connect(), 0, worker="private", group="a")
    for _ in range(20):
        leaver = on(daemon.connect(), 0, worker="private", group="a")
        leaver.send(request(1, "alloc", "device", MIB))
        leaver.close()
    eventually(lambda: len(daemon.status()["clients"]) == 1)
    stayer.call("alloc", "device", 10 * MIB)


def test_a_private_context_counts(start_daemon, gpu):
    daemon = start_daemon(gpu, config="[limits]\ndevice_memory = 100M")
    assert "device_memory limit" in daemon.connect().refusal("hello", {"worker": "private"})


def test_the_daemons_host_memory_is_summed_over_workers(start_daemon):
    daemon = start_daemon("cpu,cpu", config="[daemon]\nhost_memory = 10M")
    on(daemon.connect(), 0).call("alloc", "host", 6 * MIB)
    assert "host_memory of 10.0 MiB" in on(daemon.connect(), 1).refusal("alloc", "host", 6 * MIB)


def test_host_buffers_are_counted(start_daemon):
    client = start_daemon(config="[limits]\npinned_buffers = 2").connect()
    handles = [client.call("alloc", "host", 1)[0] for _ in range(2)]
    assert "pinned_buffers limit of 2" in client.refusal("alloc", "host", 1)
    client.call("free", handles[0])
    client.call("alloc", "host", 1)


def test_unfinished_messages_count(start_daemon):
    daemon = start_daemon(config="[limits]\npinned_memory = 16M")
    crowd = [daemon.connect() for _ in range(8)]
    for client in crowd:
        with contextlib.suppress(ConnectionError):
            client.send(request(1, "sscal", 1, 2, bytes(4 * MIB), 1)[:-1])
    (ended, *_), _, _ = eventually(lambda: select.select([each.socket for each in crowd], [], []))
    (victim,) = (client for client in crowd if client.socket is ended)
    assert "pinned_memory limit" in victim.last_words()
    daemon.close_clients()
    eventually(lambda: held(daemon, "pinned_memory") == 0)


def test_a_large_inline_operand_is_held_once_until_its_reply_is_read(start_daemon):
    daemon = start_daemon(config="[limits]\npinned_memory = 50M")
    job = ["sscal", 6 * MIB, 2, bytes(24 * MIB), 1]
    client = daemon.connect()
    client.call(*job)
    eventually(lambda: held(daemon, "pinned_memory") == 0)
    client.send(request(1, *job))
    assert client.receive_bytes()
    assert held(daemon, "pinned_memory") > 23 * MIB
    daemon.close_clients()
    eventually(lambda: held(daemon, "pinned_memory") == 0)


@pytest.mark.parametrize("kib", [1200, 3000])  # a reply that is copied, and one sent in place
def test_a_quota_loses_no_unread_reply(start_daemon, kib):
    daemon = start_daemon(config=f"[limits]\npinned_memory = {kib + 100}K")
    client = daemon.connect()
    data, piece = os.urandom(kib << 10), 100 << 10
    handle = client.call("alloc", "device", len(data))[0]
    for start in range(0, len(data), piece):
        client.call("memcpy", [handle, start], data[start : start + piece], piece)
    client.send(request(1, "memcpy", None, [handle, 0], len(data)))
    assert select.select([client.socket], [], [], 60)[0]
    second = request(2, "memcpy", None, data[: 3 * piece], 3 * piece)  # no room for it yet
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MIB)
    client.send(second[: 2 * piece])
    daemon.connect().check_gemm()
    assert held(daemon, "pinned_memory") <= (kib + 100) << 10
    assert client.receive() == [1, 1, None, [data]]
    client.send(second[2 * piece :])
    assert client.receive() == [1, 2, None, [data[: 3 * piece]]]


def start_slow_product(client, output):
    """Returns the size of its result, which is about 2,000 KiB of zeros."""
    m, k = 716, 20000
    zeros = [client.call("alloc", "device", 4 * m * k)[0], 0]
    client.send(request(1, "sgemm", "row", "N", "N", m, m, k, 1, zeros, k, zeros, m, 0, output, m))
    return 4 * m * m


def test_a_message_waits_for_the_room_that_a_running_job_holds(start_daemon):
    daemon = start_daemon(config="[limits]\npinned_memory = 2100K")
    client, data = daemon.connect(), os.urandom(300 << 10)
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MIB)
    size = start_slow_product(client, None)
    eventually(lambda: held(daemon, "pinned_memory") > MIB)
    client.send(request(2, "memcpy", None, data, len(data)))
    assert client.receive() == [1, 1, None, [bytes(size)]]
    assert client.receive() == [1, 2, None, [data]]


def test_a_message_that_never_fits_loses_no_earlier_reply(start_daemon):
    client = start_daemon(config="[limits]\npinned_memory = 1M").connect()
    start_slow_product(client, [client.call("alloc", "device", 2 * MIB)[0], 0])
    with contextlib.suppress(ConnectionError):
        client.send(request(2, "sscal", MIB, 2, bytes(4 * MIB), 1))
    assert client.receive() == [1, 1, None, []]
    assert "pinned_memory limit" in client.last_words()


def test_a_slow_reader_learns_why_its_message_was_refused(start_daemon):
    daemon = start_daemon(config="[limits]\npinned_memory = 2M")
    for size in range(400 << 10, 700 << 10, 10 << 10):  # some of these leave the socket full
        client = daemon.connect()
        client.send(request(1, "memcpy", None, [client.call("alloc", "device", size)[0], 0], size))
        assert select.select([client.socket], [], [], 60)[0]
        with ThreadPoolExecutor() as sender:
            sender.submit(client.send, request(2, "sscal", MIB, 2, bytes(4 * MIB), 1))
            while data := client.receive_bytes():
                client.unpacker.feed(data)
                time.sleep(0.01)
        assert client.receive() == [1, 1, None, [bytes(size)]]
        assert "pinned_memory limit" in client.last_words()
    eventually(lambda: held(daemon, "pinned_memory") == 0)


def test_a_client_that_never_reads_passes_its_quota_by_one_reply(start_daemon):
    daemon = start_daemon(config="[limits]\npinned_memory = 16K")
    client = daemon.connect()
    client.call("sync")
    client.send(b"".join(request(i, "api_info") for i in range(100)))
    assert eventually(lambda: held(daemon, "pinned_memory")) < MIB / 2
    assert [client.receive()[:3] for _ in range(100)] == [[1, i, None] for i in range(100)]
    eventually(lambda: held(daemon, "pinned_memory") == 0)


def test_descriptors_do_not_pile_up_for_a_client_that_never_reads(start_daemon):
    daemon = start_daemon()
    client = daemon.connect()
    client.send(100 * request(1, "alloc", "host", 1) + request(2, "sscal", 1, 2, floats(3), 1))
    eventually(lambda: daemon.device()["jobs"])
    refusals = [error for _ in range(100) if (error := client.receive()[2])]
    assert set(refusals) == {"limit: shared memory cannot be sent until earlier replies are read"}
    assert len(client.descriptors) == 100 - len(refusals) < 30


def test_connections(start_daemon):
    daemon = start_daemon("cpu,cpu", config="[limits]\nconnections = 3")
    first, *_ = (on(daemon.connect(), "cpu") for _ in range(3))
    assert daemon.connect().refusal("sync") == "limit: you have your connections limit of 3"
    assert daemon.status()["users"][0]["refusals"] == 1
    first.close()
    eventually(lambda: len(daemon.status()["clients"]) == 2)
    daemon.connect().check_gemm()
    daemon.connect_as(BOB).check_gemm()


@pytest.mark.parametrize("limit", ["connections", "private_workers"])
def test_a_connection_can_be_replaced_at_the_limit(start_daemon, limit):
    """The worker is held, so that the new hello always comes before the news of the close."""
    daemon = start_daemon(config=f"[limits]\n{limit} = 1")

    def replace():
        eventually(lambda: not daemon.status()["clients"])
        old, new = daemon.connect(), daemon.connect()
        os.kill(worker := old.call("hello", {"worker": "private"})["worker_pid"], signal.SIGSTOP)
        old.close()
        new.send(request(1, "hello", {"worker": "private"}))
        daemon.status()
        os.kill(worker, signal.SIGCONT)
        with contextlib.closing(new):
            return new.receive()[2] is None

    eventually(replace)


def test_clients_past_the_limit_leave_room_for_status(start_daemon):
    daemon = start_daemon(config="[limits]\nconnections = 1")
    daemon.connect().check_gemm()
    crowd = []
    for _ in range(100):
        crowd.append(daemon.connect())
        crowd[-1].send(request(1, "sync"))
        daemon.status()
    assert all(client.receive()[2].startswith("limit: ") for client in crowd)


def test_silent_connections_are_few_and_brief(start_daemon):
    daemon = start_daemon(config="[daemon]\ngreeting_timeout = 2s\n[limits]\nconnections = 3")
    patient = daemon.connect()
    patient.call("status")
    reasons = {client.last_words() for client in [daemon.connect() for _ in range(200)]}
    assert reasons == {
        "limit: you have your connections limit of 3",
        "timeout: no message came within greeting_timeout",
    }
    patient.check_gemm()


def test_only_administrators_change_things_or_see_commands(start_daemon):
    daemon = start_daemon()
    alice = daemon.connect_as(ALICE)
    alice.check_gemm()
    for call in ("drain", "0", 0), ("resume", "0"), ("kick", 1), ("reload",):
        assert daemon.connect_as(BOB).refusal(*call).startswith("denied: ")
    viewers = alice, daemon.connect_as(BOB), daemon.connect()
    commands = [viewer.call("status")["clients"][0]["command"] for viewer in viewers]
    assert [bool(command) for command in commands] == [True, False, True]


def test_users_share_no_group_and_cancel_only_their_own(start_daemon):
    daemon = start_daemon(options=["--allow-unsandboxed"])
    clients = daemon.connect(), daemon.connect_as(BOB), daemon.connect_as(BOB)
    mine, theirs, again = (client.call("hello", {"group": "a"})["worker_pid"] for client in clients)
    assert mine != theirs == again
    assert daemon.connect_as(BOB).refusal("cancel", mine).startswith("denied")
    too_long = {"worker": "private", "deadline_ms": 61000}
    assert daemon.connect_as(BOB).refusal("hello", too_long).startswith("invalid: deadline_ms")
    daemon.connect_as(BOB).call("cancel", theirs)
    assert clients[1].last_words().startswith("cancelled")
    clients[0].check_gemm()


def test_a_crowd_of_deep_queues_delays_another_user_by_few_jobs(start_daemon, device):
    """Counted in the crowd's finished jobs, so that the machine's speed plays no part."""
    daemon, side = start_daemon(device), 1400 if device == "cpu" else 8192
    crowd, bob = [daemon.connect_as(ALICE) for _ in range(24)], daemon.connect_as(BOB)
    x, y, a = (
        [client.call("alloc", "device", 4 * side * side)[0], 0] for client in (bob, bob, crowd[0])
    )
    job = request(2, "sgemm", *gemm_params(side, x, x, y))
    crowd[0].call("publish", a[0], "a")
    jobs = []
    for client in crowd:
        a = [client.call("open", "a")[0], 0]
        c = [client.call("alloc", "device", 4 * side * side)[0], 0]
        jobs.append(50 * notification("sgemm", *gemm_params(side, a, a, c)))
    for client, queue in zip(crowd, jobs, strict=True):
        client.send(queue)
    delays = []
    for _ in range(9):  # in one write, so that the test's own pace plays none either
        bob.send(request(1, "status") + job + request(3, "status"))
        before, _, after = (bob.receive()[3] for _ in range(3))
        delays.append(after["devices"][0]["jobs"] - before["devices"][0]["jobs"] - 1)
    assert sum(entry["queued"] for entry in after["usage"]) >= len(crowd) // 2
    assert sorted(delays)[len(delays) // 2] <= 3
    daemon.kill()


def test_a_new_buffer_never_shows_another_clients_data(daemon):
    for size in 256, 1 << 16, 8 * MIB:
        for kind in "device", "host":
            owner, other = daemon.connect(), daemon.connect()
            with witnessed(daemon):
                handle, _ = owner.call("alloc", kind, size)
                owner.call("sfill", size // 4, 7, [handle, 0], 1)
                owner.call("free", handle)
                fresh = [other.call("alloc", kind, size)[0], 0]
                assert other.download(fresh, size) == bytes(size)
