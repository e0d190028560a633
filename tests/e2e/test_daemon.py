import os
import platform
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BIN, BUILD, SMALL_TREES, STATELESS


def test_serve_needs_a_store_and_init_changes_none(new_site):
    site = new_site()
    assert "leafsignd init" in site.daemon("serve", status=2)
    site.data.mkdir(parents=True)
    assert "leafsignd init" in site.daemon("serve", status=2)
    site.daemon("init")
    identity = site.start().identity()
    site.stop()
    assert "already" in site.daemon("init")
    assert site.start().identity() == identity


def test_everything_is_the_owners_alone(site):
    paths = [site.root / "socket", site.master_key, *site.disk.rglob("*")]
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}
    limits = Path(f"/proc/{site.process.pid}/limits").read_text().splitlines()
    assert next(line for line in limits if "core file" in line).split()[4:6] == ["0", "0"]


def test_a_second_daemon_is_refused(site, new_site):
    other = new_site()
    other.daemon("init")
    assert "in use" in site.daemon("serve", "--listen", other.address, status=2)
    assert "in use" in other.daemon("serve", "--witness-dir", site.witness, status=2)
    assert "in use" in other.daemon("serve", "--listen", site.address, status=2)
    assert "in use" in site.daemon("init", status=2)
    assert site.leaf() == 0


def test_other_peoples_paths_and_ports_are_left_alone(site):
    site.stop()
    with socket.socket(socket.AF_UNIX) as foreign, socket.create_server(("127.0.0.1", 0)) as port:
        foreign.bind(str(site.root / "foreign"))
        foreign.listen()
        assert "in use" in site.daemon("serve", "--listen", "unix:foreign", status=2)
        taken = f"127.0.0.1:{port.getsockname()[1]}"
        assert "--metrics-listen" in site.daemon("serve", "--metrics-listen", taken, status=2)
    assert "not a socket" in site.daemon(
        "serve", "--listen", f"unix:{site.write('file')}", status=2
    )
    assert site.read("file") == b"firmware"


def test_a_forgetful_file_system_needs_ephemeral(new_site):
    site = new_site()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        flags = ["--data-dir", f"{memory}/data", "--witness-dir", f"{memory}/witness"]
        assert "--ephemeral" in site.daemon(
            "init", *flags, env={"LEAFSIGN_EPHEMERAL": None}, status=2
        )
    assert "of its own" in site.daemon("init", "--witness-dir", site.data, status=2)


def test_another_stores_witness_is_refused(site, new_store):
    other = new_store()
    site.stop()
    other.stop()
    assert "--witness-dir" in site.daemon("serve", "--witness-dir", other.witness, status=2)


def test_a_clean_stop_burns_nothing_and_interrupts_generation(new_store):
    site = new_store()
    site.create("k", SMALL_TREES)
    for _ in range(100):
        site.leaf()
    command = ["leafsign", "key", "create", "tall", "--algorithm", "K-XMSS-LSH_20_256"]
    with subprocess.Popen(command, env=site.env, stderr=subprocess.DEVNULL) as creating:
        while subprocess.run(
            ["leafsign", "key", "show", "tall"], env=site.env, capture_output=True
        ).returncode:
            assert creating.poll() is None
        site.restart()
    assert creating.returncode == 2
    assert (site.key().burned, site.leaf()) == (0, 100)
    assert len(site.json("key", "list")["keys"]) == 1


@pytest.mark.unsanitized
@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates older x86 CPUs")
@pytest.mark.parametrize(("cpu", "isa"), [("Nehalem", "portable"), ("Haswell", "avx2")])
def test_the_same_binary_runs_on_older_cpus(site, cpu, isa):
    site.create("s", STATELESS)
    site.stop()
    qemu = ["qemu-x86_64", "-cpu", cpu]
    site.start(prefix=qemu)
    assert site.json("status")["isa"] == isa
    for key in ("k", "s"):
        site.cli("sign", "--key", key, site.write("fw"))
        site.cli("key", "public", key, "-o", "pem")
        site.cli("verify", "--public-key", "pem", "fw")
        site.run(*qemu, BIN / "leafsign", "verify", "--public-key", "pem", "fw")
    if isa == "portable":
        forced = {"LEAFSIGN_ISA": "avx2"}
        assert "avx2" in site.run(
            *qemu, BIN / "leafsign", "verify", "--public-key", "pem", "fw", env=forced, status=2
        )


@pytest.mark.unsanitized
def test_vector_code_exports_nothing_that_the_linker_could_share():
    objects = [
        path
        for path in BUILD.glob("crypto/CMakeFiles/*/*/*.o")
        if path.parent.name.startswith("avx")
    ]
    assert objects or platform.machine() != "x86_64"
    for path in objects:
        symbols = subprocess.check_output(["nm", "-gC", "--defined-only", path], text=True)
        functions = [line for line in symbols.splitlines() if line.split()[1] in "TW"]
        assert all(os.path.basename(path.parent) in line.lower() for line in functions), functions


@pytest.mark.skipif("LEAFSIGN_SLOW_TESTS" not in os.environ, reason="generates a million leaves")
def test_a_key_of_height_20_holds_little_memory(site):
    site.leaf()
    before = site.peak_kib()
    site.create("tall", "K-XMSS-LSH_20_256")
    for _ in range(3000):
        site.leaf("tall")
    print("KiB before and after:", before, site.peak_kib())
    assert site.peak_kib() - before <= 16 << 10


def test_init_makes_no_store_after_its_time(new_site):
    site = new_site()
    late = ["init", "--create-until", "2020-01-01T00:00:00Z"]
    assert "has passed" in site.daemon(*late, status=2)
    assert not site.master_key.exists()
    site.daemon("init", "--create-until", "2999-01-01T00:00:00+09:00")
    assert "already" in site.daemon(*late)
