"""The unit: analysed, and run in a virtual machine."""

import shutil

from harness import ONE_TREE
from support import DEPLOY, WORK, code_blocks, package, run, slow

# Follows the docs' commands, in the machine.
LIFE = f"""
export LEAFSIGN_SERVER=unix:/run/leafsign/leafsign.sock
ready() {{ for _ in $(seq 100); do leafsign status --check && return; sleep 1; done; false; }}
signs() {{
  ready
  rm -f file.sig
  leafsign --json sign --key k file | grep "leaf_index.*\\"$1\\""
  leafsign verify --key k file
}}
pid() {{ systemctl show --value --property MainPID leafsignd; }}
head -c 5M /dev/zero >file  # Long enough to be spooled.
ready
leafsign key create k --algorithm {ONE_TREE}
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
echo "all $((6 * 7)) done"
"""


def test_the_unit_is_sound_and_confined(tmp_path):
    run("dpkg-deb", "--extract", package("leafsign"), tmp_path)
    shutil.copy("/bin/sh", tmp_path / "usr/bin")
    verify = ["verify", f"--root={tmp_path}", "--recursive-errors=no", "leafsignd.service"]
    run("systemd-analyze", *verify)
    unit = DEPLOY / "systemd/leafsignd.service"
    assert "OK" in run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


@slow
def test_the_package_under_systemd(tmp_path):
    root, disk = tmp_path / "root", tmp_path / "disk"
    run("cp", "-a", WORK / "vm", root)
    shutil.copy(package("leafsign"), root)
    steps = [code_blocks("Packages")[1], code_blocks("systemd")[0], LIFE]
    (root / "test").write_text("set -ex\nexport HOME=/root\n" + "".join(steps))
    (root / "etc/fstab").write_text("/dev/vda / ext4 defaults\n")
    run("mkfs.ext4", "-q", "-d", root, disk, "2G")
    boot = "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.run='bash /test'"
    boot += " systemd.run_success_action=poweroff-force systemd.run_failure_action=poweroff-force"
    console = run(
        *("qemu-system-x86_64", "-m", "1G", "-nographic", "-no-reboot", "-nic", "none"),
        *("-device", "virtio-rng", "-drive", f"file={disk},format=raw,if=virtio"),
        *(
            "-kernel",
            root / "vmlinuz",
            "-initrd",
            root / "initrd.img",
            "-append",
            boot.replace("'", '"'),
        ),
        errors="replace",
        input="",
    )
    shutil.rmtree(root)
    disk.unlink()
    assert "all 42 done" in console, console[-5000:]
