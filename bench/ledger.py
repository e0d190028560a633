"""What a long ledger costs."""

import contextlib
import os
import subprocess
import time

from daemon import BIN, Daemon, running
from markdown_table import table

PAGE = 4096


def timed(daemon: Daemon, *arguments: str) -> tuple[float, float]:
    """The command's seconds, and its peak memory in MiB."""
    start = time.monotonic()
    command = subprocess.Popen(
        [BIN / "leafsign", *arguments],
        cwd=daemon.root,
        env=daemon.environment,
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(command.pid, 0)
    if status != 0:
        raise RuntimeError(arguments)
    return time.monotonic() - start, usage.ru_maxrss / 1024


def row(entries: int) -> list[str]:
    with running(LEAFSIGN_ANCHOR="none") as daemon:
        daemon.stop()
        data, witness = ".local/share/leafsign/data", ".local/state/leafsign/witness"
        daemon.run(BIN / "bench_long_ledger", data, witness, ".config/leafsign/master.key", entries)
        journal = daemon.root / data / "journal.db"
        size = journal.stat().st_size
        cells = [f"{entries:,}", f"{size / 2**20:,.0f}", f"{1000 * daemon.start():.0f}"]
        for command in ("verify", "export"):
            seconds, mebibytes = timed(daemon, "ledger", command)
            cells.append(f"{seconds:.0f} s, {mebibytes:.0f} MiB")
        cells.append(f"{timed(daemon, 'backup', os.devnull)[0]:.0f} s")

        with journal.open("r+b") as file:
            file.seek(size // PAGE // 2 * PAGE)
            while file.read(PAGE)[0] != 0x0D:  # SQLite's mark on a page of rows.
                pass
            file.seek(-PAGE, os.SEEK_CUR)
            file.write(bytes(PAGE))
        with contextlib.suppress(subprocess.CalledProcessError):
            daemon.cli("backup", "backup")  # It finds the damage.
        start = time.monotonic()
        while "is open again" not in (daemon.root / "log").read_text():
            time.sleep(0.1)
        return [*cells, f"{time.monotonic() - start:.0f} s"]


def report() -> str:
    heads = ["Entries", "Journal MiB", "Start-up ms", "Verify", "Export", "Backup", "Repair"]
    return table(heads, [row(10**6), row(10**7)])
