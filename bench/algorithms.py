"""The schemes in memory, against their peers."""

import re
import statistics
from pathlib import Path

from markdown_table import ms, table
from measure import ROOT, ROUNDS, comparisons, ours, peer, run, vector_paths

PATHS = vector_paths()
BEST = PATHS[-1]

FAMILIES = [
    "K-XMSS-LSH_10_256",
    "K-XMSS-LSH_10_512",
    "K-XMSS-CHAM_10_256",
    "K-XMSS-LEA_10_256",
    "XMSS-SHA2_10_256",
    "XMSS-SHAKE_10_256",
    "LMS-SHA256_M32_H10_W4",
    "K-SPHINCS+-LSH-256f",
    "K-SPHINCS+-CHAM-256f",
    "K-SPHINCS+-LEA-256f",
    "SLH-DSA-SHA2-256f",
    "SPHINCS+-Kupyna-256f",
    "SLH-DSA-SHAKE-256f",
    "SPHINCS+-Haraka-256f-simple",
]


def machine() -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    openssl = peer(0, "openssl_peer", "SLH-DSA-SHA2-128s")["version"]
    hashes = peer(0, "bench_hashes")
    return (
        f"CPU: {facts.get('model name')}, family {facts.get('cpu family')}. "
        f"Peers: OpenSSL {openssl}, Botan {peer(0, 'botan_peer')['version']}, and Crypto++ at\n"
        f"{hashes['lsh256_call'] * 1e9:.0f} ns for one LSH-256 call and "
        f"{hashes['lsh512_call'] * 1e9:.0f} ns for one LSH-512 call.\n"
    )


def draw(bars: list[tuple[str, list[float]]]) -> None:
    left, scale, colours = 330, 380 / max(max(ratios) for _, ratios in bars), ["#9dc3a5", "#2f7d45"]
    parts = [
        f'<text x="{left + 90 * j}" y="16" fill="{colours[j]}">■ {isa}</text>'
        for j, isa in enumerate(PATHS)
    ]
    for i, (label, ratios) in enumerate(bars):
        top = 28 + 34 * i
        parts.append(f'<text x="{left - 8}" y="{top + 17}" text-anchor="end">{label}</text>')
        for j, ratio in enumerate(ratios):
            y, width = top + 14 * j, round(ratio * scale)
            parts.append(
                f'<rect x="{left}" y="{y}" width="{width}" height="13" fill="{colours[j]}"/>'
            )
            parts.append(f'<text x="{left + width + 4}" y="{y + 11}">{ratio:.1f}×</text>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{32 + 34 * len(bars)}" '
    head += (
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    )
    (ROOT / "docs/performance.svg").write_text("\n".join([head, *parts, "</svg>\n"]))


def against_peers() -> str:
    rows, bars = [], []
    for item in comparisons():
        results = {isa: item.measure(isa) for isa in PATHS}
        row = [f"`{item.algorithm}` {item.work}", item.peer_name]
        for isa, (seconds, ratio) in results.items():
            goal = item.goals.get(isa, 0)
            row += [ms(seconds), f"{ratio:.1f}× ({goal}{'' if ratio >= goal else ', **missed**'})"]
        rows.append(row)
        bars.append(
            (
                f"{item.algorithm} {item.work}, against {item.peer_name}",
                [r for _, r in results.values()],
            )
        )
    draw(bars)
    header = ["Work", "Peer"] + [
        f"{isa} {unit}" for isa in PATHS for unit in ("ms", "ratio (goal)")
    ]
    return table(header, rows) + "\n![Speed-ups](performance.svg)\n"


def families() -> str:
    paths = ["portable", *PATHS]
    rows = [
        [f"`{name}`"] + [" / ".join(map(ms, ours(name, isa, 1, 0).values())) for isa in paths]
        for name in FAMILIES
    ]
    return table(["Set", *paths], rows)


def phases() -> str:
    columns = {
        "fors": "FORS",
        "chains": "Chains",
        "keys": "Key compression",
        "trees": "Tree hashing",
        "ideal": "Ideal / actual",
    }
    rows = [
        [f"`{name}` {work}"] + [f"{shares.get(column, 0):.0%}" for column in columns]
        for name in (
            "K-SPHINCS+-LSH-256f",
            "SLH-DSA-SHA2-128s",
            "SLH-DSA-SHA2-256f",
            "SLH-DSA-SHAKE-256f",
        )
        for work, shares in run("bench_phases", name).items()
    ]
    return table(["Work", *columns.values()], rows)


def scaling() -> str:
    def two_threads(name: str, work: str) -> list[str]:
        fresh = range(ROUNDS, 2 * ROUNDS)  # So that each pair is measured together.
        gains = [ours(name, BEST, 1, i)[work] / ours(name, BEST, 2, i)[work] for i in fresh]
        return [f"`{name}` {work}, two threads against one", f"{statistics.median(gains):.2f}×"]

    def per_leaf(height: int) -> list[str]:
        seconds = ours(f"K-XMSS-LSH_{height}_256", BEST, 1, 0)["keygen"]
        return [
            f"`K-XMSS-LSH_{height}_256` keygen",
            f"{seconds:.3g} s, {seconds / 2**height * 1e6:.1f} µs a leaf",
        ]

    rows = [two_threads("K-XMSS-LSH_10_256", "keygen"), two_threads("SLH-DSA-SHA2-128s", "sign")]
    return table(
        ["Work", "Result"],
        rows + [per_leaf(h) for h in (10, 16, 20)],
    )


def long_messages() -> str:
    def rate(name: str, side: int) -> str:
        seconds = statistics.median(peer(i, "bench_hashes")[name][side] for i in range(ROUNDS))
        return f"{1 / seconds:,.0f}" if seconds else ""

    names = [name for name, value in peer(0, "bench_hashes").items() if isinstance(value, list)]
    rows = [[name, rate(name, 0), rate(name, 1)] for name in names]
    return table(["Hash", "leafsign", "Crypto++ or libcrypto"], rows)
