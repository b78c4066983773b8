"""What the daemon does while a GPU, a directory server or a disk hangs, as tests/faults/ plays."""

import fcntl
import os
import pwd
import select
import socket

import pytest
from harness import FAULTY_GPUD, MIB, eventually, has_ended, request, witnessed

STUCK_LENGTH, LITTERING_LENGTH = 13, 14


@pytest.fixture
def server(tmp_path, monkeypatch):
    """While this file is locked, lookups of users, the cache and the emptying of buffers hang."""
    with (tmp_path / "lock").open("w") as file:
        monkeypatch.setenv("GPUD_TEST_SERVER_LOCK", file.name)
        yield file


def own_record(daemon):
    (user,) = daemon.status()["users"]
    return user


def test_a_user_is_served_before_their_name_is_known(start_daemon, server):
    fcntl.flock(server, fcntl.LOCK_EX)
    daemon = start_daemon(program=FAULTY_GPUD)
    daemon.connect().check_gemm()
    assert own_record(daemon)["user"] == str(os.getuid())
    fcntl.flock(server, fcntl.LOCK_UN)
    eventually(lambda: own_record(daemon)["user"] == pwd.getpwuid(os.getuid()).pw_name)


def test_a_reload_that_waits_holds_up_nobody(start_daemon, server):
    daemon = start_daemon(program=FAULTY_GPUD, config="")
    section = f"[user {pwd.getpwuid(os.getuid()).pw_name}]\n"
    first, second, leaver = (daemon.connect() for _ in range(3))
    fcntl.flock(server, fcntl.LOCK_EX)
    daemon.config.write_text(f"{section}connections = 7")
    first.send(request(1, "reload") + request(2, "status"))
    first.socket.shutdown(socket.SHUT_WR)
    leaver.send(request(1, "reload"))
    leaver.close()
    daemon.connect().check_gemm()
    assert own_record(daemon)["connections_limit"] != 7

    (edited := daemon.config.with_suffix(".new")).write_text(f"{section}connections = 8")
    edited.replace(daemon.config)
    second.send(request(1, "reload"))
    fcntl.flock(server, fcntl.LOCK_UN)
    assert first.receive() == second.receive() == [1, 1, None, None]
    assert first.receive()[:3] == [1, 2, None]
    assert own_record(daemon)["connections_limit"] == 8


def test_a_stop_waits_for_no_lookup(start_daemon, server):
    fcntl.flock(server, fcntl.LOCK_EX)
    daemon = start_daemon(program=FAULTY_GPUD, config="")
    daemon.config.write_text("[user root]\nconnections = 7")
    (asker := daemon.connect()).send(request(1, "reload"))
    daemon.connect().check_gemm()
    daemon.stop()
    assert asker.receive() is None


def test_a_cache_that_hangs_holds_up_only_compiles(start_daemon, server, tmp_path, monkeypatch):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path / "cache"))
    daemon = start_daemon(program=FAULTY_GPUD)
    fcntl.flock(server, fcntl.LOCK_EX)
    *leavers, stayer = (daemon.connect() for _ in range(3))
    for client in *leavers, stayer:
        client.call("sync")
        client.send(request(2, "precompile", "empty.cu", "", []))
        assert daemon.device()["state"] == "ready"
    for client in leavers:
        client.close()
    eventually(lambda: daemon.device()["clients"] == 1)
    fcntl.flock(server, fcntl.LOCK_UN)
    assert stayer.receive()[:2] == [1, 2]


@pytest.mark.parametrize("release", ["free", "close"])
def test_giving_host_memory_back_holds_up_only_new_host_memory(start_daemon, server, release):
    daemon = start_daemon(program=FAULTY_GPUD)
    leaver, neighbour, *waiters = (daemon.connect() for _ in range(12))  # more than the runners
    handle, _ = leaver.call("alloc", "host", 65 * MIB)
    fcntl.flock(server, fcntl.LOCK_EX)
    if release == "free":
        leaver.call("free", handle)
    else:
        leaver.socket.close()
    eventually(lambda: own_record(daemon)["pinned_memory"] == 0)
    for waiter in waiters:
        waiter.send(request(1, "alloc", "host", 1))
    assert not select.select([waiter.socket for waiter in waiters], [], [], 0.1)[0]
    neighbour.check_gemm()
    fcntl.flock(server, fcntl.LOCK_UN)
    assert all(waiter.receive()[:3] == [1, 1, None] for waiter in waiters)
    assert os.fstat(leaver.descriptors[0]).st_blocks == 0


def start_stuck_job(daemon, **options):
    client = daemon.connect()
    client.call("hello", options)
    client.send(request(2, "sscal", STUCK_LENGTH, 2, client.upload(bytes(4 * STUCK_LENGTH)), 1))
    return client


def test_a_stuck_gpu_is_told_from_a_busy_one(start_daemon, monkeypatch):
    monkeypatch.setenv("GPUD_TEST_STUCK_JOBS", "1")
    daemon = start_daemon(program=FAULTY_GPUD, config="[daemon]\nhang_timeout = 1s")
    with witnessed(daemon):
        victim = start_stuck_job(daemon)
        # A user's own job has its deadline instead, and that outlasts hang_timeout.
        private = start_stuck_job(daemon, worker="private", deadline_ms=2000)
        assert private.last_words().startswith("deadline")
        assert daemon.device()["restarts"] == 0
    assert "hang_timeout" in victim.last_words()
    eventually(lambda: daemon.device()["restarts"] and daemon.device()["state"] == "ready")
    daemon.connect().check_gemm()


def test_a_worker_that_sends_the_supervisor_a_descriptor_is_ended(start_daemon, monkeypatch):
    monkeypatch.setenv("GPUD_TEST_STUCK_JOBS", "1")
    daemon = start_daemon(program=FAULTY_GPUD)
    with witnessed(daemon):
        client = daemon.connect()
        worker = client.call("hello", {"worker": "private"})["worker_pid"]
        client.notify("sscal", LITTERING_LENGTH, 2, client.upload(bytes(4 * LITTERING_LENGTH)), 1)
        eventually(lambda: has_ended(worker))
