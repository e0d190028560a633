"""A Debian under QEMU that holds the package, with a shell on a serial port."""

import base64
import re
import shutil
import socket
import subprocess

from harness import wait_for
from support import WORK, package, run

# Takes one script to a line, and ends its output with its exit status.
SHELL = r"""
exec 3<>/dev/ttyS1
stty raw -echo <&3
export HOME=/root
cd /
echo "<0>" >&3
while read -r line <&3; do
  bash -ec "$(base64 -d <<<"$line")" </dev/null >&3 2>&3
  echo "<$?>" >&3
done
"""


class VirtualMachine:
    def __init__(self, folder, prelude):
        """Every script begins with the prelude."""
        self.folder, self.prelude, self.processes = folder, prelude, []

    def __enter__(self):
        root = self.folder / "root"
        run("cp", "-a", WORK / "vm", root)
        shutil.copy(package("leafsign"), root)
        (root / "shell").write_text(SHELL)
        (root / "etc/fstab").write_text("/dev/vda / ext4 defaults\n")
        run("mkfs.ext4", "-q", "-d", root, "raw", "2G", cwd=self.folder)
        run("qemu-img", "convert", "-O", "qcow2", "raw", "disk", cwd=self.folder)
        shutil.rmtree(root)
        (self.folder / "raw").unlink()
        return self

    def __exit__(self, *_):
        self._power_off()
        (self.folder / "disk").unlink()

    def _power_off(self):
        while self.processes:
            self.processes[-1].kill()
            self.processes.pop().wait()

    def _start(self, name, *command):
        """Returns once the command has made the socket `name`."""
        (self.folder / name).unlink(missing_ok=True)
        self.processes.append(subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL))
        wait_for((self.folder / name).exists)

    def _connect(self, name):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(600)
        wait_for(lambda: connection.connect_ex(str(self.folder / name)) == 0)
        return connection

    def boot(self, tpm=False):
        if self.processes:
            self.run("sync")
        self._power_off()
        kernel = "root=/dev/vda rw console=ttyS0 quiet systemd.run='/bin/bash /shell'"
        flags = ["-m", "1G", "-display", "none", "-nic", "none", "-device", "virtio-rng"]
        flags += ["-drive", "file=disk,if=virtio", "-append", kernel.replace("'", '"')]
        flags += ["-kernel", WORK / "vm/vmlinuz", "-initrd", WORK / "vm/initrd.img"]
        flags += ["-serial", "file:console", "-serial", "unix:serial,server=on"]
        flags += ["-monitor", "unix:monitor,server=on,wait=off"]
        if tpm:
            state = ["--tpmstate", "dir=.", "--ctrl", "type=unixio,path=tpm"]
            self._start("tpm", "swtpm", "socket", "--tpm2", *state)
            flags += [
                "-chardev",
                "socket,id=tpm,path=tpm",
                "-tpmdev",
                "emulator,id=tpm,chardev=tpm",
            ]
            flags += ["-device", "tpm-tis,tpmdev=tpm"]
        self._start("serial", "qemu-system-x86_64", *flags)
        self.serial = self._connect("serial")
        _read(self.serial, rb"<0>\s")

    def run(self, script):
        self.serial.sendall(base64.b64encode((self.prelude + script).encode()) + b"\n")
        output = _read(self.serial, rb"<\d+>\s")
        assert output.rstrip().endswith("<0>"), output
        return output

    def monitor(self, command):
        with self._connect("monitor") as monitor:
            _read(monitor, rb"\(qemu\) ")
            monitor.sendall(command.encode() + b"\n")
            assert "Error" not in _read(monitor, rb"\(qemu\) ")


def _read(connection, ending):
    text = b""
    while not re.search(ending + b"$", text):
        assert (more := connection.recv(4096)), text
        text += more
    return text.decode(errors="replace")
