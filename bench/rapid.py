"""Measures rapid signatures: the search, what it saves, and the C verifier on a Cortex-M4."""

import math
import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measure
from markdown_table import table

EXAMPLE = measure.ROOT / "verifier/example"
SHA2, LSH = "XMSS-SHA2_10_256", "K-XMSS-LSH_10_256"
THREADS = 2
# By effort: how many signatures to make, and the expected chain steps.
EFFORTS = {0: (1000, 505.9), 10: (1000, 391.4), 20: (400, 337.5), 25: (100, 316.1), 30: (8, 295.1)}
MOST_BOOTS = 200


def sign(
    algorithm: str, effort: int, size: int = 32, count: int = 1, *folder: Path, isa: str = ""
) -> Any:
    arguments = (algorithm, effort, THREADS, size, count, *folder)
    return measure.run("bench_rapid", *map(str, arguments), isa=isa)


def search_times() -> str:
    sizes = {"32 B": 32, "16 MiB": 16 << 20, "120 B (two blocks for each counter)": 120}
    return table(
        ["Set", *sizes],
        (
            [
                f"`{name}`",
                *(f"{sign(name, 30, size)['sign_seconds']:.1f}" for size in sizes.values()),
            ]
            for name in (SHA2, LSH)
        ),
    )


def search_rates() -> str:
    paths = ["portable", *measure.vector_paths()]
    names = [SHA2, "XMSS-SHA2_10_512", "XMSS-SHAKE256_10_256", LSH, "K-XMSS-LSH_10_512"]
    names += ["K-XMSS-CHAM_10_256", "K-XMSS-LEA_10_256"]

    def rate(name: str, isa: str) -> str:
        return f"{2**22 / sign(name, 22, isa=isa)['sign_seconds'] / 1e6:.0f}"

    return table(
        ["Set", *paths],
        ([f"`{name}`", *(rate(name, isa) for isa in paths)] for name in names),
    )


@dataclass(frozen=True)
class Boot:
    instructions: float
    stack: int
    code: int


def boot(folder: Path, scheme: str, *flags: str) -> Boot:
    """Means over the images in the folder, each of which must be accepted."""

    def run(*command: str | Path) -> list[int]:
        output = subprocess.check_output(command, cwd=folder, text=True)
        return [int(number) for number in re.findall(r"\b\d+\b", output)]

    code = run(EXAMPLE / "build", f"-DLEAFSIGN_SCHEME=LEAFSIGN_{scheme}", *flags)[0]
    images = sorted(folder.glob("*.bin"), key=lambda image: int(image.stem))[:MOST_BOOTS]
    instructions, stack = zip(*(run(EXAMPLE / "boot", image) for image in images), strict=True)
    return Boot(statistics.mean(instructions), max(stack), code)


def savings() -> str:
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        steps, boots = {}, {}
        for effort, (count, _) in EFFORTS.items():
            folder = scratch / str(effort)
            folder.mkdir()
            steps[effort] = sign(SHA2, effort, 32, count, folder)["steps"]
            boots[effort] = boot(folder, "XMSS_SHA256").instructions
        unkept = boot(scratch / "0", "XMSS_SHA256", "-DLEAFSIGN_KEEP_STATE=0").instructions

        def row(name: str, effort: int, instructions: float) -> list[object]:
            error = statistics.stdev(steps[effort]) / math.sqrt(len(steps[effort]))
            return [
                name,
                len(steps[effort]),
                f"{statistics.mean(steps[effort]):.1f} ± {error:.1f}",
                EFFORTS[effort][1],
                f"{instructions / 1e6:.2f}",
                f"{boots[0] / instructions:.2f}×",
                f"{unkept / instructions:.2f}×",
            ]

        head = ["Signature", "Made", "Chain steps", "Expected", "Million instructions"]
        return table(
            [*head, "Against plain", "Against plain, state not kept"],
            [row("plain, state not kept", 0, unkept)]
            + [row(f"effort {t}" if t else "plain", t, boots[t]) for t in EFFORTS],
        )


def footprints() -> str:
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)

        def row(name: str, scheme: str) -> list[object]:
            small, large = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
            sign(name, 0, 32, 32, small)
            sign(name, 0, 16 << 20, 1, large)
            cost = boot(small, scheme)
            per_byte = (boot(large, scheme).instructions - cost.instructions) / (16 << 20)
            millions = f"{cost.instructions / 1e6:.2f}"
            return [f"`{name}`", cost.code, cost.stack, millions, f"{per_byte:.0f}"]

        return table(
            [
                "Set",
                "Code, bytes",
                "Stack, bytes",
                "Million instructions",
                "More for each image byte",
            ],
            [
                row(SHA2, "XMSS_SHA256"),
                row("XMSSMT-SHA2_20/2_256", "XMSS_SHA256"),
                row(LSH, "XMSS_LSH256"),
                row("LMS-SHA256_M32_H10_W4", "LMS_SHA256"),
                row("HSS-SHA256_M24_H10_W4_L2", "LMS_SHA256"),
            ],
        )
