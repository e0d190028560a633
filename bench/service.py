"""The daemon under load from `leafsign bench --key`."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from daemon import Daemon, fetch, running
from markdown_table import ms, table
from measure import ROUNDS, run, vector_paths

FAST = "K-XMSSMT-LSH_20/2_256"
SLOW = "SLH-DSA-SHA2-128s"
GOALS = {"avx2": 3, "avx512": 6}


def rate(result: Any) -> str:
    return f"{result['signatures_per_second']:,.0f}"


def throughput() -> str:
    def one_round(isa: str) -> tuple[float, Any]:
        with running(LEAFSIGN_ISA=isa) as daemon:
            daemon.cli("key", "create", "k", "--algorithm", FAST)
            leaf_seconds = 3350 * run("bench_hashes")["lsh256_call"]
            result = daemon.cli("bench", "--key", "k", "--count", 101 * 1024)
        return result["signatures_per_second"] * leaf_seconds, result

    rows = []
    for isa in vector_paths():
        rounds = sorted((one_round(isa) for _ in range(ROUNDS)), key=lambda pair: pair[0])
        ratio, result = rounds[ROUNDS // 2]
        spread = result["p99_seconds"] / result["p50_seconds"]
        goal = GOALS.get(isa, 0)
        rows.append(
            [
                isa,
                rate(result),
                f"{ratio:.1f} ({goal}{'' if ratio >= goal else ', **missed**'})",
                f"{rounds[0][0]:.1f} to {rounds[-1][0]:.1f}",
                ms(result["p50_seconds"]),
                f"{spread:.1f}× (5{'' if spread <= 5 else ', **missed**'})",
            ]
        )
    header = ["Code path", "A second", "Per baseline leaf (goal)", "All rounds", "Median ms"]
    return table([*header, "99th percentile (goal)"], rows)


def overload() -> str:
    with running() as daemon, ThreadPoolExecutor() as pool:
        daemon.cli("key", "create", "fast", "--algorithm", FAST)
        daemon.cli("key", "create", "slow", "--algorithm", SLOW)

        def load(key: str, in_flight: int, seconds: int = 5) -> Any:
            limits = ["--seconds", seconds, "--count", 10**6]
            return daemon.cli("bench", "--key", key, "--in-flight", in_flight, *limits)

        results = {"slow key, 4 in flight": load("slow", 4)}
        flood = pool.submit(load, "slow", 256, 8)
        time.sleep(1)
        results["fast key, 1 in flight, beside the next"] = load("fast", 1)
        results["slow key, 256 in flight"] = flood.result()
        results["slow key, 4 in flight again"] = load("slow", 4)
        results["fast key, 320 in flight"] = load("fast", 320)
        results["fast key, 32 in flight again"] = load("fast", 32)
    rows = [
        [
            name,
            rate(result),
            ms(result["p50_seconds"]),
            f"{int(result['refusals']) / result['seconds']:,.0f}",
            ms(result["refusal_p99_seconds"]) if int(result["refusals"]) else "",
        ]
        for name, result in results.items()
    ]
    header = ["Load", "Signed a second", "Median ms", "Refused a second", "Refusal ms, 99th"]
    return table(header, rows)


def memory() -> str:
    with running() as daemon:
        daemon.cli("key", "create", "k", "--algorithm", FAST, "--reserve", 0)
        sizes = []
        for _ in range(5):
            daemon.cli("bench", "--key", "k", "--count", 200_000)
            sizes.append(f"{daemon.mebibytes('VmRSS'):.1f}")
        row = ["MiB", *sizes, f"{daemon.mebibytes('VmHWM'):.1f}"]
    return table(["Signatures", *(f"{n * 200_000:,}" for n in range(1, 6)), "Peak"], [row])


def many_keys() -> str:
    def sign(daemon: Daemon) -> float:
        return float(daemon.cli("bench", "--key", "k", "--count", 15_000)["signatures_per_second"])

    def scrape(daemon: Daemon) -> float:
        start = time.monotonic()
        fetch(daemon.metrics_url)
        return time.monotonic() - start

    def restart(daemon: Daemon) -> float:
        daemon.stop()
        return daemon.start()

    def create(daemon: Daemon, number: int) -> None:
        daemon.cli("key", "create", f"k{number}", "--algorithm", "LMS-SHA256_M32_H5_W4")

    with running() as fewer, running() as more, ThreadPoolExecutor(4) as pool:
        stores = {1000: fewer, 10_000: more}
        for count, daemon in stores.items():
            daemon.cli("key", "create", "k", "--algorithm", FAST)
            list(pool.map(create, [daemon] * count, range(1, count)))

        def medians(measure: Callable[[Daemon], float]) -> list[float]:
            """Measures the stores in turn, so that both meet the same noise."""
            rounds = [[measure(daemon) for daemon in stores.values()] for _ in range(ROUNDS)]
            return [statistics.median(samples) for samples in zip(*rounds, strict=True)]

        columns = [
            [f"{count:,}" for count in stores],
            [f"{rate:,.0f}" for rate in medians(sign)],
            [ms(seconds) for seconds in medians(restart)],
            [ms(seconds) for seconds in medians(scrape)],
            [f"{daemon.mebibytes('VmHWM'):.0f}" for daemon in stores.values()],
        ]
    rows = [list(row) for row in zip(*columns, strict=True)]
    return table(["Keys", "Signatures a second", "Start-up ms", "Scrape ms", "Peak MiB"], rows)
