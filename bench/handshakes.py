"""Measures TLS 1.3 handshakes through the OpenSSL provider, against a throwaway daemon."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from daemon import BIN, Daemon, running
from markdown_table import figure, ms, table
from measure import ROOT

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


def new_key(daemon: Daemon, algorithm: str) -> str:
    name = uuid.uuid4().hex
    if algorithm in CLASSICAL:
        daemon.run(OPENSSL, "genpkey", *CLASSICAL[algorithm], "-out", name)
        return name
    daemon.cli("key", "create", name, "--algorithm", algorithm)
    return f"leafsign:{name}"


def measure_chains(daemon: Daemon, algorithm: str) -> Iterator[Any]:
    """Each certificate is the server's in one chain, and an issuer's in the longer ones."""
    issuer: list[str] = []
    chain = ""
    for depth in range(LONGEST_CHAIN + 1):
        key, file = new_key(daemon, algorithm), f"{depth}.pem"
        subject = ["-subj", f"/CN={depth}", "-addext", "basicConstraints=critical,CA:true"]
        daemon.run(OPENSSL, "req", "-x509", "-key", key, *subject, *issuer, "-out", file)
        issuer = ["-CA", file, "-CAkey", key]
        if depth > 0:
            chain = (daemon.root / file).read_text() + chain
            (daemon.root / "chain.pem").write_text(chain)
            yield json.loads(daemon.run(BIN / "bench_handshakes", key, "chain.pem", "0.pem"))


def cell(result: Any) -> str:
    if "error" in result:
        return f"fails: {result['error']}"
    return f"{figure(result['per_second'])} / {ms(result['seconds'])} / {result['bytes']:,}"


def misfits(algorithms: list[Any]) -> str:
    def names(stateful: bool, copies: int, limit: int) -> str:
        found = [
            f"`{row['name']}`"
            for row in algorithms
            if row.get("stateful", False) == stateful and copies * row["signature_size"] > limit
        ]
        return ", ".join(found) or "none"

    rows = [
        [
            f"stateless: one, in CertificateVerify's {SIGNATURE_LIMIT:,} bytes",
            names(False, 1, SIGNATURE_LIMIT),
        ],
        [f"stateless: two, in a chain's {CHAIN_LIMIT:,} bytes", names(False, 2, CHAIN_LIMIT)],
        ["stateless: three, in a chain", names(False, 3, CHAIN_LIMIT)],
        ["stateful: one, in a chain", names(True, 1, CHAIN_LIMIT)],
    ]
    return table(["Signatures that exceed a limit", "Sets"], rows)


def report() -> str:
    sets = [*CLASSICAL, *(family.format(speed) for family in FAMILIES for speed in "sf")]
    with running(OPENSSL_CONF=str(ROOT / "build/lib/leafsign.cnf")) as daemon:
        rows = [[f"`{name}`", *map(cell, measure_chains(daemon, name))] for name in sets]
        algorithms = daemon.cli("algorithms")["algorithms"]
    return table(["Set", "One certificate", "Two", "Three"], rows) + "\n" + misfits(algorithms)
