"""Floods of the test's own daemon, on loopback."""

import contextlib
import functools
import resource
import socket
from pathlib import Path

import pytest
from harness import outcome, wait_for
from pki import allow


def callers_of(port):
    """The inodes of the sockets that are connected to it."""
    rows = [
        line.split()
        for table in Path("/proc/net").glob("tcp*")
        for line in table.read_text().splitlines()
    ]
    return {row[9] for row in rows if row[2].endswith(f":{int(port):04X}") and row[3] == "01"}


@pytest.mark.unsanitized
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
