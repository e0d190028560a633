"""What each anchor costs, and how often it is written."""

import contextlib
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from cluster import etcd
from daemon import fetch, running
from markdown_table import table
from measure import ROOT
from service import FAST

SECONDS = 10


@contextlib.contextmanager
def serving(root: Path, seconds: int, *command: str) -> Iterator[None]:
    with subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL) as process:
        time.sleep(seconds)
        try:
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def anchor(kind: str) -> Iterator[dict[str, str]]:
    """The variables for a daemon. The API server is the one that scripts/test-deploy installs."""
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        variables = {"LEAFSIGN_ANCHOR": kind, "LEAFSIGN_RUNTIME_DIR": str(root)}
        if kind == "tpm":
            flags = "--tpm2 --flags not-need-init,startup-clear --tpmstate dir=."
            flags += " --ctrl type=unixio,path=tpm.ctrl --server type=unixio,path=tpm"
            stack.enter_context(serving(root, 1, "swtpm", "socket", *flags.split()))
            variables["LEAFSIGN_TPM_TCTI"] = f"swtpm:path={root}/tpm"
        if kind == "kubernetes":
            with socket.create_server(("127.0.0.1", 0)) as listener:
                port = listener.getsockname()[1]
            request = "req -x509 -newkey rsa -nodes -subj /CN=ca -out ca.crt -keyout ca.key"
            request += " -addext subjectAltName=IP:127.0.0.1"
            subprocess.run(["openssl", *request.split()], cwd=root, check=True, capture_output=True)
            (root / "namespace").write_text("default")
            (root / "token").write_text(root.name)
            (root / "tokens").write_text(f"{root.name},bench,bench,system:masters\n")
            flags = f"""--etcd-servers={stack.enter_context(etcd())[0]} --secure-port={port}
                --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --token-auth-file=tokens
                --endpoint-reconciler-type=none --service-account-issuer=https://127.0.0.1
                --service-account-key-file=ca.crt --service-account-signing-key-file=ca.key
                --tls-cert-file=ca.crt --tls-private-key-file=ca.key"""
            server = str(ROOT / "build-deploy/tools/bin/kube-apiserver")
            stack.enter_context(serving(root, 15, server, *flags.split()))
            variables["LEAFSIGN_KUBERNETES_SERVER"] = f"https://127.0.0.1:{port}"
            variables["LEAFSIGN_KUBERNETES_ACCOUNT_DIR"] = str(root)
        yield variables


def row(kind: str) -> list[str]:
    with anchor(kind) as variables, running(**variables) as daemon:

        def rate(name: str, algorithm: str, *flags: object) -> str:
            daemon.cli("key", "create", name, "--algorithm", algorithm)
            return f"{daemon.cli('bench', '--key', name, *flags)['signatures_per_second']:,.0f}"

        def writes() -> int:
            pattern = r"\nleafsign_reservation_duration_seconds_count (\d+)"
            return int(re.findall(pattern, fetch(daemon.metrics_url))[0])

        busy = rate("busy", FAST, "--seconds", SECONDS, "--count", 10**6)
        busy_writes = writes()
        small = rate("small", "K-XMSS-LSH_10_256", "--in-flight", 1, "--count", 768)
        return [f"`{kind}`", busy, str(busy_writes), small, str(writes() - busy_writes)]


def report() -> str:
    heads = ["Anchor", "Fast key: signatures a second", "Writes", "Small key: a second", "Writes"]
    return table(heads, [row(kind) for kind in ("none", "memory", "tpm", "kubernetes")])
