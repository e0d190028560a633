"""A throwaway daemon with every default, on the disk that holds the build."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import ROOT

BIN = ROOT / "build/bin"


def fetch(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return str(response.read().decode())


class Daemon:
    def __init__(self, root: Path, programs: Path, variables: dict[str, str]) -> None:
        self.root, self.programs = root, programs
        self.environment = variables | {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "LEAFSIGN_LISTEN": "unix:socket",
            "LEAFSIGN_SERVER": "unix:socket",
            "LEAFSIGN_METRICS_LISTEN": "127.0.0.1:0",
        }
        self.run(self.programs / "leafsignd", "init")
        self.start()

    def run(self, *command: object) -> str:
        words = [str(word) for word in command]
        return subprocess.check_output(
            words, cwd=self.root, env=self.environment, text=True, stderr=subprocess.DEVNULL
        )

    def cli(self, *arguments: object) -> Any:
        return json.loads(self.run(self.programs / "leafsign", "--json", *arguments))

    def start(self, *flags: str) -> float:
        """Returns the seconds until it serves."""
        start, log = time.monotonic(), self.root / "log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [self.programs / "leafsignd", "serve", *flags],
                cwd=self.root,
                env=self.environment,
                stderr=output,
            )
        while "is serving" not in log.read_text():
            if self.process.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.002)
        self.metrics_url = re.findall(r"http://\S+/metrics", log.read_text())[0]
        return time.monotonic() - start

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def mebibytes(self, kind: str) -> float:
        """VmRSS is the memory now, and VmHWM its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{kind}:\s*(\d+)", status)[0]) / 1024


@contextlib.contextmanager
def running(programs: Path = BIN, /, **variables: str) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as root:
        daemon = Daemon(Path(root), programs, variables)
        try:
            yield daemon
        finally:
            daemon.stop()
