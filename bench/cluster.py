"""What one replica asks of an etcd of three members."""

import contextlib
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator

from daemon import fetch, running
from markdown_table import table
from measure import ROOT
from service import FAST

SECONDS = 10
COUNTERS = {
    "Reads a second": r'grpc_server_started_total\{grpc_method="Range"[^}]*\}',
    "Writes a second": r'grpc_server_started_total\{grpc_method="Txn"[^}]*\}',
    "Bytes a second": r"etcd_network_client_grpc_(?:sent|received)_bytes_total",
}


@contextlib.contextmanager
def etcd() -> Iterator[list[str]]:
    with contextlib.ExitStack() as ports:
        listeners = [ports.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(6)]
        urls = [f"http://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]
    clients, peers = urls[:3], urls[3:]
    with contextlib.ExitStack() as stack:
        root = stack.enter_context(tempfile.TemporaryDirectory(dir=ROOT / "build"))
        cluster = ",".join(f"m{i}={peer}" for i, peer in enumerate(peers))
        for i, (client, peer) in enumerate(zip(clients, peers, strict=True)):
            command = [str(ROOT / "build-tools/bin/etcd"), "--name", f"m{i}"]
            command += ["--listen-client-urls", client, "--advertise-client-urls", client]
            command += ["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]
            command += ["--initial-cluster", cluster]
            member = subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL)
            stack.enter_context(member)
            stack.callback(member.kill)
        time.sleep(5)  # For the election.
        yield clients


def traffic(urls: list[str], work: Callable[[], float]) -> list[str]:
    """`work` returns its signatures a second."""

    def counts() -> list[float]:
        text = "".join(fetch(f"{url}/metrics") for url in urls)
        return [sum(map(float, re.findall(rf"\n{name} (\S+)", text))) for name in COUNTERS.values()]

    before, start = counts(), time.monotonic()
    rate = work()
    seconds = time.monotonic() - start
    changes = [(new - old) / seconds for old, new in zip(before, counts(), strict=True)]
    return [f"{value:,.0f}" for value in (rate, *changes)]


def report() -> str:
    with etcd() as urls, running(LEAFSIGN_ETCD=",".join(urls), LEAFSIGN_SLOTS="3") as replica:

        def idle() -> float:
            time.sleep(SECONDS)
            return 0

        def load() -> float:
            result = replica.cli("bench", "--key", "k", "--seconds", SECONDS, "--count", 10**6)
            return float(result["signatures_per_second"])

        replica.cli("key", "create", "k", "--algorithm", FAST)
        rows = [["idle", *traffic(urls, idle)], ["signing", *traffic(urls, load)]]
        replica.stop()
        replica.environment["LEAFSIGN_MAX_BATCH"] = "1"
        replica.start()
        rows.append(["signing, `--max-batch 1`", *traffic(urls, load)])
    return table(["Replica", "Signatures a second", *COUNTERS], rows)
