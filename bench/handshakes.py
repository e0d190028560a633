"""Measures TLS 1.3 handshakes through the OpenSSL provider, against a throwaway daemon."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from measure import ROOT

BIN = ROOT / "build/bin"
OPENSSL = ROOT / "build-peers/openssl/bin/openssl"
LONGEST_CHAIN = 3
CHAIN_LIMIT = 100 * 1024  # OpenSSL's default for a Certificate message.
SIGNATURE_LIMIT = 2**16 - 1  # TLS's own, for CertificateVerify.

CLASSICAL = {
    "RSA-3072": ["-algorithm", "RSA", "-pkeyopt", "bits:3072"],
    "ECDSA P-256": ["-algorithm", "EC", "-pkeyopt", "group:P-256"],
}
FAMILIES = [
    "SLH-DSA-SHA2-128{}",
    "SLH-DSA-SHA2-192{}",
    "SLH-DSA-SHA2-256{}",
    "SLH-DSA-SHAKE-128{}",
    "K-SPHINCS+-LSH-256{}",
    "K-SPHINCS+-CHAM-256{}",
    "K-SPHINCS+-LEA-256{}",
    "SPHINCS+-Kupyna-256{}",
    "SPHINCS+-Haraka-128{}-simple",
]


class Workshop:
    """A directory, and the environment that points the programs at the daemon in it."""

    def __init__(self, directory: str) -> None:
        self.directory = Path(directory)
        self.keys = 0
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": directory,
            "OPENSSL_CONF": str(ROOT / "build/lib/leafsign.cnf"),
            "LEAFSIGN_METRICS_LISTEN": "127.0.0.1:0",
            "LEAFSIGN_EPHEMERAL": "true",
        }

    def run(self, *command: str | Path) -> str:
        result = subprocess.run(
            command, cwd=self.directory, env=self.environment, capture_output=True, text=True
        )
        if result.returncode != 0:
            raise RuntimeError(f"{command} failed: {result.stderr}")
        return result.stdout

    def new_key(self, algorithm: str) -> str:
        self.keys += 1
        name = f"key{self.keys}"
        if algorithm in CLASSICAL:
            self.run(OPENSSL, "genpkey", *CLASSICAL[algorithm], "-out", name)
            return name
        self.run(BIN / "leafsign", "key", "create", name, "--algorithm", algorithm)
        return f"leafsign:{name}"

    def measure(self, algorithm: str) -> Iterator[Any]:
        """Each certificate is the server's in one chain, and an issuer's in the longer ones."""
        issuer: list[str] = []
        chain = ""
        for depth in range(LONGEST_CHAIN + 1):
            key, file = self.new_key(algorithm), f"{depth}.pem"
            subject = ["-subj", f"/CN={depth}", "-addext", "basicConstraints=critical,CA:true"]
            self.run(OPENSSL, "req", "-x509", "-key", key, *subject, *issuer, "-out", file)
            issuer = ["-CA", file, "-CAkey", key]
            if depth > 0:
                chain = (self.directory / file).read_text() + chain
                (self.directory / "chain.pem").write_text(chain)
                yield json.loads(self.run(BIN / "bench_handshakes", key, "chain.pem", "0.pem"))


@contextmanager
def running_daemon() -> Iterator[Workshop]:
    with tempfile.TemporaryDirectory() as directory:
        shop = Workshop(directory)
        shop.run(BIN / "leafsignd", "init")
        command: list[str | Path] = [BIN / "leafsignd", "serve"]
        with subprocess.Popen(command, env=shop.environment, stderr=subprocess.DEVNULL) as daemon:
            try:
                yield shop
            finally:
                daemon.terminate()


def cell(result: Any) -> str:
    if "error" in result:
        return f"fails: {result['error']}"
    rate, ms = (
        f"{x:,.0f}" if x >= 100 else f"{x:#.3g}"
        for x in (result["per_second"], result["seconds"] * 1000)
    )
    return f"{rate} / {ms} / {result['bytes']:,}"


def misfits(algorithms: list[Any]) -> str:
    def names(stateful: bool, copies: int, limit: int) -> str:
        found = [
            f"`{row['name']}`"
            for row in algorithms
            if row.get("stateful", False) == stateful and copies * row["signature_size"] > limit
        ]
        return ", ".join(found) or "none"

    return (
        "\n| Signatures that exceed a limit | Sets |\n| --- | --- |\n"
        f"| stateless: one, in CertificateVerify's {SIGNATURE_LIMIT:,} bytes "
        f"| {names(False, 1, SIGNATURE_LIMIT)} |\n"
        f"| stateless: two, in a chain's {CHAIN_LIMIT:,} bytes | {names(False, 2, CHAIN_LIMIT)} |\n"
        f"| stateless: three, in a chain | {names(False, 3, CHAIN_LIMIT)} |\n"
        f"| stateful: one, in a chain | {names(True, 1, CHAIN_LIMIT)} |\n"
    )


def report() -> str:
    sets = [*CLASSICAL, *(family.format(speed) for family in FAMILIES for speed in "sf")]
    with running_daemon() as shop:
        rows = [f"| `{name}` | {' | '.join(map(cell, shop.measure(name)))} |\n" for name in sets]
        algorithms = json.loads(shop.run(BIN / "leafsign", "--json", "algorithms"))["algorithms"]
    return (
        "\n## TLS 1.3: handshakes a second / ms for one / bytes\n\n"
        "| Set | One certificate | Two | Three |\n| --- | --- | --- | --- |\n"
        + "".join(rows)
        + misfits(algorithms)
    )


if __name__ == "__main__":
    print(report(), end="")
