"""A store that nothing vouches for, and the commands that bring it back."""

import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import STATELESS, refusal, wait_for


def reboot(site):
    site.power_off()
    return site.start()


def answer(site, text, *command):
    """Types at a terminal, and returns the exit status and what was shown."""
    ours, theirs = pty.openpty()
    os.write(ours, text.encode())
    environment = {name: value for name, value in site.env.items() if value}
    result = subprocess.run(
        ["leafsign", *command], stdin=theirs, capture_output=True, text=True, env=environment
    )
    os.close(ours)
    os.close(theirs)
    return result.returncode, result.stderr


def test_a_reboot_pauses_until_resume(site):
    site.create("s", STATELESS)
    signature = site.api.sign().signature
    code, reason, text = refusal(reboot(site).api.sign)
    assert (code, reason) == ("FAILED_PRECONDITION", "STORE_PAUSED")
    assert "leafsign resume" in text and text in site.log() and text in site.cli("status")
    assert text in site.cli("status", "--check", status=2)
    assert site.metrics()["leafsign_store_paused"] == 1
    assert "paused" in site.cli("key", "list")
    assert site.api.call("Verify", key="k", message=b"message", signature=signature).valid

    assert "--yes" in site.cli("resume", env={"LEAFSIGN_YES": "true"}, status=2)
    status, shown = answer(site, "\n", "resume")
    assert status == 2 and "key k, leaf 0" in shown
    assert site.api.sign("s").signature
    assert answer(site, "Yes\n", "resume")[0] == 0
    assert site.ledger()[-1]["action"] == "resume"
    assert (site.leaf(), site.metrics()["leafsign_store_paused"]) == (1, 0)
    assert "not paused" in site.cli("resume")
    assert "nothing is locked" in site.cli("recover", "--yes", status=2)


def test_a_client_passes_over_a_paused_store(site, new_store):
    standby = new_store()
    site.cli("key", "transfer", "k", "--shares", "23", "--to-server", standby.address)
    both = f"{reboot(site).address},{standby.address}"
    assert "leaf 736," in site.cli("--server", both, "sign", "--key", "k", site.write("fw"))


def test_a_runtime_folder_on_a_disk_vouches_for_nothing(site):
    site.stop()
    on_disk = Path(__file__).parents[2] / "build" / site.root.name
    try:
        for leaf in (0, 1):
            site.start("--runtime-dir", on_disk)
            assert "not in memory" in refusal(site.api.sign)[2]
            site.cli("resume", "--yes")
            assert site.leaf() == leaf
            site.stop()
        assert list(on_disk.iterdir()) == []
    finally:
        shutil.rmtree(on_disk)


def test_no_record_is_left_to_vouch_in_the_other_default_folder(new_site):
    site = new_site()
    site.daemon("init")
    site.start(env={"LEAFSIGN_RUNTIME_DIR": None})
    record = Path(f"/dev/shm/leafsign-{os.geteuid()}/{site.identity()[:32]}.anchor")
    site.stop()
    assert record.exists()
    site.start(env={"LEAFSIGN_RUNTIME_DIR": None, "XDG_RUNTIME_DIR": str(site.memory)})
    site.cli("resume", "--yes")
    assert not record.exists() and (site.memory / "leafsign" / record.name).exists()


def test_no_anchor_is_the_operators_word(site):
    site.power_off()
    assert site.start("--anchor", "NONE").leaf() == 0


@pytest.mark.unsanitized
def test_recover_takes_a_list_and_ledger_exports(site, new_store):
    site.create("other")
    standby = new_store()
    with site.rolled_back(anchor="lost"):
        site.cli("key", "open-share", "k", "--share", "24")
        site.cli("key", "transfer", "k", "--shares", "25-26", "--to-server", standby.address)
        site.cli("ledger", "export", "export")
    for flags in ([], ["--ledger", "export"]):
        assert "--used none" in site.cli("recover", "--yes", *flags, status=2)
    assert "not a list" in site.cli("recover", "--yes", "--used", "32", status=2)
    flags = ["recover", "--used", "27", "--ledger", str(site.root / "export")]
    status, shown = answer(site, "no\n", *flags)
    assert status == 2 and "24-27" in shown and refusal(site.api.sign)[1] == "STORE_PAUSED"
    site.cli(*flags, "--yes")
    assert (site.leaf(), site.leaf("other")) == (28 * 32, 24 * 32)


def test_a_lost_hosts_backup_does_not_revive_a_disabled_key_in_silence(site, new_site):
    site.create("s", STATELESS)
    site.cli("backup", "backup")
    site.cli("key", "disable", "s")
    site.cli("ledger", "export", "before")
    host = new_site()
    shutil.copy(site.master_key, host.root)
    assert "undoes later disables" in host.daemon("restore", site.root / "backup")
    assert refusal(host.start().api.sign, "s")[1] == "STORE_PAUSED"
    assert host.ledger()[-1]["action"] == "restore"
    host.cli("recover", "--used", "None", "--yes")
    assert "disabled or deleted" in host.stderr and host.api.sign("s").signature
    host.cli("ledger", "export", "after")
    assert "fork" in host.cli("ledger", "verify", site.root / "before", "after", status=2)


def test_a_transfer_that_the_destination_would_refuse_costs_nothing(site, new_store):
    deleter, clasher, paused = new_store(), new_store(), reboot(new_store())
    site.cli("key", "transfer", "k", "--shares", "23", "--to-server", deleter.address)
    deleter.cli("key", "disable", "k")
    deleter.cli("key", "delete", "k")
    clasher.create()
    for flags, cause in {
        ("--to", deleter.identity(), "-o", "bundle"): "has deleted",
        ("--to-server", deleter.address): "has deleted",
        ("--to-server", clasher.address): "another key",
        ("--to-server", paused.address): "is paused",
    }.items():
        assert cause in site.cli("key", "transfer", "k", *flags, status=2)
    assert (site.key().remaining, site.key().reserve) == (736, 256)
    site.cli("key", "transfer", "k", "--to-server", clasher.address, "--as", "moved")
    assert (clasher.key("moved").remaining, clasher.key("moved").reserve) == (736, 256)


def test_a_destination_that_is_rebuilt_strands_no_reserve(site, new_store):
    lost, rebuilt = new_store(), new_store()
    site.cli("key", "transfer", "k", "--keep-reserve", "--to", lost.identity(), "-o", "bundle")
    assert "another store" in rebuilt.cli("key", "import", site.root / "bundle", status=2)
    site.cli("key", "transfer", "k", "--to-server", rebuilt.address)
    assert (rebuilt.key().remaining, rebuilt.key().reserve) == (0, 256)
    assert "nothing is left" in site.cli(
        "key", "transfer", "k", "--to-server", new_store().address, status=2
    )


@pytest.mark.unsanitized
def test_the_reserve_stays_if_the_open_shares_do_not_arrive(site, new_store):
    destination = new_store()
    destination.stop()
    disk = destination.start_on_faulty_disk()
    disk("fail-at", 1, 1_000_000, 28)
    transfer = [
        "--timeout-seconds",
        "1",
        "key",
        "transfer",
        "k",
        "--to-server",
        destination.address,
    ]
    assert "run this again" in site.cli(*transfer, status=2)
    assert (site.key().remaining, site.key().reserve) == (0, 256)
    disk("heal")
    wait_for(lambda: not destination.json("status")["failure"])
    site.cli(*transfer[2:])
    assert (destination.key().remaining, destination.key().reserve) == (768, 256)


@pytest.mark.skipif(
    not os.environ.get("LEAFSIGN_SLOW_TESTS")
    or "hypervisor" not in Path("/proc/cpuinfo").read_text(),
    reason="needs LEAFSIGN_SLOW_TESTS, in a virtual machine",
)
def test_a_daemon_that_was_frozen_pauses(site):
    site.process.send_signal(signal.SIGSTOP)
    time.sleep(32)
    site.process.send_signal(signal.SIGCONT)
    wait_for(lambda: refusal(site.api.sign)[1] == "STORE_PAUSED")
    assert "a clock has jumped" in site.log()
