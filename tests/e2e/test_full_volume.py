"""A real, small volume holds the journal and the witness, and is filled."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest
from harness import outcome, refusal, runbook, wait_for
from machine import LoopDisk

pytestmark = [pytest.mark.interop, pytest.mark.unsanitized]

FAST = "HSS-SHA256_M32_H10_W1_L2"
NO_ROOM = "signing has stopped"


@pytest.fixture
def site(new_site):
    site = new_site()
    with contextlib.closing(LoopDisk(site, "ext4", "24M", "-m0")):
        site.daemon("init")
        site.start().create("k", FAST)
        yield site


def fill(site):
    """As another program would, to the last byte. A write that is under way fails."""
    site.process.send_signal(signal.SIGSTOP)
    with (site.disk / "filler").open("ab", buffering=0) as file:
        for size in (1 << 20, 1024):
            with contextlib.suppress(OSError):
                while file.write(bytes(size)):
                    pass
            os.fsync(file.fileno())
    site.process.send_signal(signal.SIGCONT)


def free(site):
    volume = os.statvfs(site.disk)
    return volume.f_bavail * volume.f_frsize


def sign_until_refused(site, leaves):
    while True:
        items = [
            {"key": "k", "message": b"", "request_id": os.urandom(64).hex()} for _ in range(100)
        ]
        results = site.api.call("SignBatch", items=items).results
        leaves += [result.response.leaf_index for result in results if result.response.signature]
        if results[-1].error.code:
            return results[-1].error.message


def test_the_ledger_fills_it_and_the_runbook_clears_it(site):
    look, clear = runbook("The volume is full")
    empty, leaves = free(site), []
    for crash in (False, True):
        assert NO_ROOM in sign_until_refused(site, leaves)
        assert site.key().burned == 0 or crash
        if crash:  # Each step must work with not a byte free.
            site.kill()
            fill(site)
            site.daemon("init")
            site.start()
            fill(site)
        site.await_unhealthy(NO_ROOM)
        wait_for(lambda: site.serves("leafsign.v1.StoreService"))
        assert NO_ROOM in look(site)
        clear(site)
        site.daemon("restore", "--check", "leafsign.backup")
        site.await_healthy()
        assert f'"leaf_index":"{leaves[-1]}"'.encode() in site.read("full.jsonl")
        (site.disk / "filler").unlink(missing_ok=True)
        wait_for(lambda: free(site) > 0.9 * empty)
    assert len(set(leaves)) == len(leaves) > 20_000


def test_a_key_that_does_not_fit_is_refused_at_once(site):
    error = site.cli("key", "create", "tall", "--algorithm", "K-XMSS-LSH_20_256", status=2)
    assert "would take 65.0 MiB" in error
    assert site.leaf() == 0


def test_it_fills_during_key_generation(site):
    command = ["leafsign", "key", "create", "tall", "--algorithm", "LMS-SHA256_M32_H15_W8"]
    with subprocess.Popen(
        command, env={k: v for k, v in site.env.items() if v}, stderr=subprocess.PIPE
    ) as creating:
        wait_for(lambda: outcome(site.key, "tall") == "OK" and site.key("tall").generation_progress)
        fill(site)
        assert b"will go on by itself" in creating.stderr.read()
    site.await_unhealthy(NO_ROOM)
    site.restart()
    (site.disk / "filler").unlink()
    site.await_healthy()
    assert site.leaf() == 0
    wait_for(lambda: outcome(site.api.sign, "tall") == "OK", pause=0.1)


def test_another_program_fills_it_before_each_step(site):
    signature = site.api.sign().signature
    for step in (
        site.restart,
        lambda: site.cli("backup", "elsewhere"),
        lambda: site.cli("ledger", "export", "all.jsonl"),
        lambda: site.cli("ledger", "prune", "all.jsonl"),
    ):
        (site.disk / "filler").unlink(missing_ok=True)
        site.await_healthy()
        fill(site)
        site.await_unhealthy(NO_ROOM)
        assert refusal(site.api.sign)[:2] == ("UNAVAILABLE", "STORE_UNAVAILABLE")
        assert site.api.call("Verify", key="k", message=b"message", signature=signature).valid
        step()
    assert site.metrics()['leafsign_store_room_bytes{directory="data"}'] == 0


def test_a_backup_that_does_not_fit_keeps_the_former(site, new_store):
    other, backup = new_store(), site.disk / "backup"
    other.cli("backup", backup)
    good = backup.read_bytes()
    other.create()
    fill(site)
    assert "No space" in other.cli("backup", backup, status=2)
    assert backup.read_bytes() == good
    assert other.metrics()["leafsign_backup_due"] == 1


def test_a_repair_without_room_leaves_the_ledger_in_the_replaced_file(site):
    leaves = []
    sign_until_refused(site, leaves)
    site.stop()
    with (site.data / "journal.db").open("r+b") as journal:
        journal.write(bytes(4096))
    site.start()
    assert "no room to copy" in site.cli("ledger", "verify")
    (replaced,) = site.data.glob("replaced-*.db")
    (site.root / "copy/witness").mkdir(parents=True)
    shutil.copy(site.witness / "store-key", site.root / "copy/witness")
    runbook("The journal was damaged")[1](site, FILE=str(replaced))
    assert site.read("older.jsonl").count(b'"sign"') == len(leaves)
    replaced.unlink()
    site.await_healthy()
    assert site.leaf() > max(leaves)
