"""Floods of the test's own daemon, on loopback."""

import contextlib
import functools
import re
import resource
import socket
import threading
import time
from concurrent import futures
from pathlib import Path

import grpc
import pytest
from harness import outcome, refusal, wait_for
from pki import allow
from wire import Wire, prefix

pytestmark = pytest.mark.unsanitized

HEALTH = "/grpc.health.v1.Health/Check"
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
SIGNER = "/leafsign.v1.SignerService/"
MEBIBYTE = 1 << 20


def callers_of(port):
    """The inodes of the sockets that are connected to it."""
    rows = [
        line.split()
        for table in Path("/proc/net").glob("tcp*")
        for line in table.read_text().splitlines()
    ]
    return {row[9] for row in rows if row[2].endswith(f":{int(port):04X}") and row[3] == "01"}


@pytest.mark.parametrize("limit", [1024, 4096])
def test_idle_connections_stop_nothing(site, network, limit):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    site.start = functools.partial(site.start, prefix=["prlimit", f"--nofile={min(limit, most)}"])
    network.restart()
    token = network.new_token("ci")
    network.set_rules(allow("token:ci", "k", "sign"))
    known = network.api(token)
    known.sign()
    host, port = network.address.split(":")
    before = callers_of(port)
    assert before

    with contextlib.ExitStack() as strangers:
        for number in range(1100):
            strangers.enter_context(socket.create_connection((host, port)))
            if number % 100 == 0:  # Each reservation opens files.
                site.leaf()
        wait_for(
            lambda: site.metrics()["leafsign_connections_dropped_total"] >= 1100 - 768, pause=0.1
        )
        wait_for(lambda: outcome(network.api(token).sign) == "OK")
        assert before & callers_of(port) and known.sign().signature
        assert site.key().burned == 0
    assert network.api(token).sign().signature
    assert "too many TCP connections" in site.log()
    assert site.peak_kib() < 256 << 10


class Flooded:
    """A daemon with a caller who floods it and may only verify, and one who signs."""

    def __init__(self, network):
        self.network, self.site = network, network.site
        self.wires = []  # They stay open until the test ends.
        self.token, self.signer = network.new_token("flood"), network.new_token("ci")
        network.set_rules(allow("token:flood", "k", "verify") + allow("token:ci", "k", "sign"))

    def wire(self, kind):
        network = None if kind == "local" else self.network
        wire = Wire(self.site, network, self.token if kind == "known" else None)
        self.wires.append(wire)
        return wire

    def check_serves(self):
        assert self.site.api.sign().signature
        wait_for(self.site.serves)
        wait_for(lambda: outcome(self.network.api(self.signer).sign) == "OK")
        wait_for(lambda: outcome(self.network.api().channel.unary_unary(HEALTH), b"") == "OK")
        assert self.site.key().burned == 0
        assert self.site.peak_kib() < 256 << 10

    def await_count(self, what):
        wait_for(lambda: self.site.metrics()[f"leafsign_{what}_dropped_total"] > 0, pause=0.1)


@pytest.fixture
def flooded(network):
    return Flooded(network)


@pytest.mark.parametrize(
    ("connections", "calls", "size"), [(1, 280, 8 * MEBIBYTE), (40, 1, 1 << 31)]
)
def test_a_strangers_uploads_end_its_connection(flooded, connections, calls, size):
    def upload(_):
        with contextlib.suppress(OSError):
            wire = flooded.wire("stranger")
            for _ in range(calls):
                wire.open(HEALTH, prefix(size), size - 1)
            wire.flush()

    with futures.ThreadPoolExecutor(connections) as pool:
        list(pool.map(upload, range(connections)))
    flooded.await_count("connections")
    flooded.check_serves()
    assert "without credentials have sent too much" in flooded.site.log()


def test_a_strangers_idle_calls_make_way(flooded):
    wire = flooded.wire("stranger")
    for _ in range(100):
        wire.open(HEALTH)
    while len(wire.unsent) > 64:
        wire.listen(60)
    flooded.await_count("calls")
    flooded.check_serves()


@pytest.mark.parametrize("kind", ["known", "local"])
def test_stalled_uploads_are_read_a_few_at_a_time_and_ended(flooded, kind):
    flooded.network.restart("--stall-seconds", "3")
    wire = flooded.wire(kind)
    for _ in range(280):
        wire.open(SIGNER + "Sign", prefix(8 * MEBIBYTE), 8 * MEBIBYTE - 1)
    wire.flush()
    flooded.check_serves()
    assert flooded.site.peak_kib() < 128 << 10
    flooded.await_count("calls")
    assert "its client has stalled" in flooded.site.log()


@pytest.mark.parametrize("kind", ["known", "local"])
@pytest.mark.parametrize("method", ["Verify", "VerifyStream"])
def test_a_message_of_gigabytes_is_cut_off(flooded, kind, method):
    wire = flooded.wire(kind)
    wire.open(SIGNER + method, prefix(1 << 31), 300 * MEBIBYTE)
    wire.flush()
    assert not wire.unsent
    flooded.check_serves()


def test_batches_of_millions_of_items_are_refused_unparsed(flooded):
    api = flooded.network.api(flooded.token)
    batch = b"\x0a\x00" * 4_000_000
    with futures.ThreadPoolExecutor(8) as pool:
        refusals = set(pool.map(lambda _: refusal(api.raw, "VerifyBatch", batch), range(8)))
    ((code, _, text),) = refusals
    assert code == "INVALID_ARGUMENT" and "too many items" in text and "1024" in text
    flooded.check_serves()


@pytest.mark.parametrize("kind", ["known", "local"])
def test_idle_reflection_streams_leave_room_and_are_ended(flooded, kind):
    flooded.network.restart("--stall-seconds", "2")
    wire = flooded.wire(kind)
    for _ in range(700):
        wire.open(REFLECTION)
    flooded.check_serves()
    wire.await_end_of_calls()
    flooded.await_count("calls")
    assert "the queue is full" in flooded.site.log()


def test_a_compressed_message_is_refused_uninflated(flooded):
    check = flooded.network.api().channel.unary_unary(HEALTH)
    bomb = bytes(300 * MEBIBYTE)
    assert outcome(check, bomb, compression=grpc.Compression.Gzip) == "UNIMPLEMENTED"
    flooded.check_serves()


def test_large_messages_at_once_are_signed_or_told_to_come_again(flooded):
    api = flooded.network.api(flooded.signer)
    calls = [api.begin("Sign", key="k", message=bytes(4 * MEBIBYTE)) for _ in range(60)]
    leaves = sorted(call.result().leaf_index for call in calls if not call.exception())
    assert len(leaves) >= 14 and leaves == list(range(len(leaves)))
    assert {refusal(call.result)[1] for call in calls if call.exception()} <= {"QUEUE_FULL"}
    flooded.check_serves()


def test_streams_that_stall_after_a_large_piece_hold_little(flooded):
    request = {"key": "k", "signature": bytes(7 * MEBIBYTE)}
    piece = flooded.site.api.encode("VerifyStream", request=request)
    release = threading.Event()

    def pieces():
        yield piece
        release.wait(60)

    upload = flooded.site.api.channel.stream_unary(SIGNER + "VerifyStream")
    calls = []
    while not any(call.done() for call in calls):
        calls.append(upload.future(pieces()))
        time.sleep(0.05)
    assert len(calls) < 20 and refusal(next(c for c in calls if c.done()).result)[1] == "QUEUE_FULL"
    flooded.check_serves()
    release.set()


def test_idle_connections_hold_the_metrics_up_only_briefly(site):
    host, port = re.search(r"http://(\S+):(\d+)/metrics", site.log()).groups()
    with contextlib.ExitStack() as strangers:
        idle = [strangers.enter_context(socket.create_connection((host, port))) for _ in range(40)]
        assert site.metrics() and site.leaf() == 0
        idle[0].settimeout(20)
        assert not idle[0].recv(1000).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize(("kind", "connections"), [("stranger", 1), ("stranger", 8), ("known", 1)])
def test_calls_whose_refusals_are_never_read_hold_little(flooded, kind, connections):
    def flood(_):
        with contextlib.suppress(OSError):
            wire = flooded.wire(kind)
            while kind == "known" and not wire.has_settings:
                wire.listen(60)
            for _ in range(200_000):
                wire.open(SIGNER + "Sign")

    with futures.ThreadPoolExecutor(connections) as pool:
        list(pool.map(flood, range(connections)))
    if kind == "stranger":
        flooded.await_count("connections")
    flooded.check_serves()


def test_a_client_keeps_its_calls_beyond_the_limit_to_itself(flooded):
    api = flooded.network.api(flooded.token)
    calls = [api.begin("Verify", key="k", message=b"") for _ in range(3000)]
    assert {refusal(call.result)[1] for call in calls if call.exception()} <= {"QUEUE_FULL"}
    flooded.check_serves()


def test_health_and_reflection_take_only_short_requests(flooded):
    long = b"\x0a\x80\x08" + b"." * 1024
    channel = flooded.site.api.channel
    assert "1024 bytes" in refusal(channel.unary_unary(HEALTH), long)[2]
    assert "1024 bytes" in refusal(channel.unary_unary(REFLECTION), long)[2]
