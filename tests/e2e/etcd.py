"""A real etcd of three members on loopback, which demands client certificates."""

import ipaddress
import os
import shutil
import subprocess

from harness import ROOT, wait_for
from pki import Authority


def tool(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:{ROOT}/build-tools/bin")


def loopback_address(block):
    """One of this process's own, so that nobody takes a killed member's ports."""
    return ipaddress.ip_address(block) + os.getpid()


class Etcd:
    def __init__(self, root):
        self.root = root
        authority = Authority(root / "etcd-ca")
        self.ca = authority.certificate
        host = loopback_address("127.64.0.0")
        self.certificate, self.key = authority.issue("etcd", f"IP:{host}")
        self.urls = [f"https://{host}:{23790 + i}" for i in range(3)]
        self.peers = [f"http://{host}:{23800 + i}" for i in range(3)]
        self.members, self.flags = {}, []

    def variables(self):
        return {
            "LEAFSIGN_ETCD": ",".join(self.urls),
            "LEAFSIGN_ETCD_CA": str(self.ca),
            "LEAFSIGN_ETCD_CERT": str(self.certificate),
            "LEAFSIGN_ETCD_KEY": str(self.key),
        }

    def _identity(self, i):
        cluster = ",".join(f"m{j}={peer}" for j, peer in enumerate(self.peers))
        return [
            *("--name", f"m{i}", "--data-dir", self.root / f"m{i}", "--initial-cluster", cluster),
            *("--initial-advertise-peer-urls", self.peers[i]),
        ]

    def start(self):
        for i in {0, 1, 2} - set(self.members):
            flags = [
                *("--listen-peer-urls", self.peers[i], "--client-cert-auth"),
                *("--listen-client-urls", self.urls[i], "--advertise-client-urls", self.urls[i]),
                *("--cert-file", self.certificate, "--key-file", self.key),
                *("--trusted-ca-file", self.ca, *self.flags),
            ]
            with (self.root / f"m{i}.log").open("a") as log:
                self.members[i] = subprocess.Popen(
                    [tool("etcd"), *self._identity(i), *flags], stderr=log
                )
        wait_for(lambda: self.control("endpoint", "health").returncode == 0, pause=0.1)

    def control(self, *arguments, urls=None):
        tls = ["--cacert", self.ca, "--cert", self.certificate, "--key", self.key]
        command = [tool("etcdctl"), "--endpoints", ",".join(urls or self.urls), *tls, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    def leader(self):
        lines = self.control("endpoint", "status").stdout.splitlines()
        return next(i for i, line in enumerate(lines) if "true" in line.split(", "))

    def kill(self, *numbers):
        for i in numbers or list(self.members):
            self.members[i].kill()
            self.members.pop(i).wait()

    def signal(self, number):
        for member in self.members.values():
            member.send_signal(number)

    def snapshot(self):
        self.control(
            "snapshot", "save", self.root / "snapshot", urls=self.urls[:1]
        ).check_returncode()

    def restore(self):
        self.kill()
        for i in range(3):
            shutil.rmtree(self.root / f"m{i}")
            restore = [tool("etcdutl") or tool("etcdctl"), "snapshot", "restore", "snapshot"]
            subprocess.run(
                [*restore, *self._identity(i)], cwd=self.root, check=True, capture_output=True
            )
        self.start()
