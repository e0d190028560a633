"""The unit: analysed, and run in a virtual machine."""

import re
import shutil
import time

import pytest
from harness import SMALL_TREES
from support import DEPLOY, code_blocks, package, run, slow
from virtual_machine import VirtualMachine

HELPERS = """
export LEAFSIGN_SERVER=unix:/run/leafsign/leafsign.sock
up() { for _ in $(seq 100); do leafsign status "$@" && return; sleep 1; done; false; }
ready() { up --check; }
"""

LIFE = """
signs() {
  ready
  rm -f file.sig
  leafsign --json sign --key k file | grep "leaf_index.*\\"$1\\""
  leafsign verify --key k file
}
pid() { systemctl show --value --property MainPID leafsignd; }
head -c 5M /dev/zero >file  # Long enough to be spooled.
signs 0
leafsign backup backup
grep -P '^Seccomp:\\t2' /proc/$(pid)/status
(exec 3<>/dev/tcp/127.0.0.1/9464; printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3; grep healthy <&3)
systemctl reload leafsignd
systemctl restart leafsignd
signs 1

echo '# mine' >>/etc/leafsign/leafsignd.toml
before=$(pid)
dpkg --install leafsign_*.deb
test "$(pid)" != "$before"
grep mine /etc/leafsign/leafsignd.toml
signs 2
dpkg --purge leafsign
test "$(pid)" = 0
ls /etc/leafsign/private/master.key /var/lib/leafsign/data/journal.db
"""


def test_the_unit_is_sound_and_confined(tmp_path):
    run("dpkg-deb", "--extract", package("leafsign"), tmp_path)
    shutil.copy("/bin/sh", tmp_path / "usr/bin")
    verify = ["verify", f"--root={tmp_path}", "--recursive-errors=no", "leafsignd.service"]
    run("systemd-analyze", *verify)
    unit = DEPLOY / "systemd/leafsignd.service"
    assert "OK" in run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


@pytest.fixture
def machine(tmp_path):
    with VirtualMachine(tmp_path, HELPERS) as machine:
        yield machine


def install(machine):
    machine.run(code_blocks("Packages")[1] + code_blocks("systemd")[0])
    machine.run(f"ready; leafsign key create k --algorithm {SMALL_TREES}")


def leaves(machine, count):
    lines = machine.run(f"for _ in $(seq {count}); do leafsign sign --key k /bin/sh -o /sig; done")
    return [int(leaf) for leaf in re.findall(r"leaf (\d+)", lines)]


@slow
def test_the_package_under_systemd(machine):
    machine.boot()
    install(machine)
    machine.run(LIFE)


@slow
def test_a_snapshot_with_memory_reuses_no_leaf(machine):
    machine.boot()
    install(machine)
    signed = leaves(machine, 4)
    machine.monitor("savevm before")
    signed += leaves(machine, 8)
    for share in (24, 25):
        time.sleep(32)
        machine.monitor("loadvm before")
        assert "is paused" in machine.run("! leafsign sign --key k /bin/sh -o /sig")
        machine.run("journalctl -u leafsignd | grep 'a clock has jumped'")
        machine.run(f"leafsign recover --yes --used {'none' if share == 24 else 24}")
        signed += leaves(machine, 8)
    assert len(set(signed)) == len(signed) == 28


@slow
def test_a_reboot_pauses_the_service_unless_it_has_a_tpm(machine):
    machine.boot()
    install(machine)
    for first_boot in (True, False):
        machine.boot(tpm=True)
        machine.run("systemctl start leafsignd")
        if first_boot:
            assert "is paused" in machine.run("up; leafsign status")
            machine.run(code_blocks("systemd")[2] + "up; leafsign resume --yes")
        machine.run("ready")
        assert len(leaves(machine, 3)) == 3
