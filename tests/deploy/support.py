"""What the tests of deploy/ share. scripts/test-deploy prepares all that they need."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import ONE_TREE, ROOT, wait_for

DEPLOY = ROOT / "deploy"
WORK = ROOT / "build-deploy"

slow = pytest.mark.skipif(
    not os.environ.get("LEAFSIGN_SLOW_TESTS"), reason="needs LEAFSIGN_SLOW_TESTS"
)


def run(*command, status=0, **options):
    """Returns standard output, or standard error for a command that is to fail."""
    result = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, timeout=900, **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout


def code_blocks(heading):
    """Those under a heading of docs/deploy.md."""
    page = (ROOT / "docs/deploy.md").read_text()
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^##|\Z)", page, re.DOTALL | re.MULTILINE)[1]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


def package(name):
    (path,) = (WORK / "packages").glob(f"{name}_*.deb")
    return path


def first_child(pid):
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It may just have ended.
            if children := Path(f"/proc/{pid}/task/{thread}/children").read_text().split():
                return int(children[0])
    return None


class Server:
    """A process that runs until its `with` block ends, and must then stop cleanly."""

    def __init__(self, *command):
        self.output = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=self.output, stderr=self.output
        )

    def log(self):
        return Path(self.output.name).read_text()

    def await_(self, condition):
        wait_for(lambda: self.process.poll() is not None or condition())
        assert self.process.poll() is None, self.log()

    def innermost(self):
        """The process that buildah has started in the end."""
        pid = self.process.pid
        while child := first_child(pid):
            pid = child
        return pid

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if self.process.poll() is None:
            os.kill(self.innermost(), signal.SIGKILL if failure else signal.SIGTERM)
        status = self.process.wait(60)
        print(self.log())  # pytest shows it if the test fails.
        assert failure or status in (0, -signal.SIGTERM)


class Container:
    """Runs commands in the image, as its user, with some mounts and variables."""

    def __init__(self, name, mounts, env=None):
        self.prefix = ["buildah", "run", "--no-hosts"]
        self.prefix += [f"--volume={source}:{target}" for target, source in mounts.items()]
        self.prefix += [f"--env={variable}={value}" for variable, value in (env or {}).items()]
        self.prefix += [name, "--"]

    def run(self, *command, **options):
        return run(*self.prefix, *command, **options)

    def serve(self, *command):
        server = Server(*self.prefix, *command)
        server.await_(lambda: "is serving on" in server.log())
        return server

    def create_key(self):
        self.run("leafsign", "key", "create", "k", "--algorithm", ONE_TREE)

    def sign(self, *flags):
        """Signs and verifies a file, and returns the leaf."""
        sign = ["sign", "--key", "k", "/etc/os-release", "-o", "/var/tmp/sig"]
        verify = ["verify", "--key", "k", "/etc/os-release", "--signature", "/var/tmp/sig"]
        self.run("rm", "-f", "/var/tmp/sig")
        response = json.loads(self.run("leafsign", "--json", *flags, *sign))
        self.run("leafsign", *flags, *verify)
        return int(response["leaf_index"])
