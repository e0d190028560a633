"""Snapshots of real file systems, under each anchor that needs no cluster. No receipt is shown."""

import contextlib
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ONE_TREE, SMALL_TREES, outcome, refusal, wait_for
from machine import LoopDisk, Tpm, run

pytestmark = [pytest.mark.interop, pytest.mark.unsanitized]


@pytest.fixture
def tpm(new_site):
    with Tpm(new_site().root).running() as tpm:
        yield tpm


@pytest.fixture(params=["memory", "tpm"])
def anchor(request):
    return request.getfixturevalue("tpm").variables if request.param == "tpm" else {}


@pytest.fixture(params=["ext4", "btrfs"])
def disk(request, new_site, anchor):
    site = new_site()
    site.env |= anchor
    with contextlib.closing(LoopDisk(site, request.param)) as disk:
        site.daemon("init")
        site.start().create()
        yield disk


def test_one_snapshot_can_be_restored_again_and_again(disk):
    site = disk.site
    disk.snapshot()
    leaves = [site.leaf() for _ in range(50)]
    for share in (24, 25, 26):
        disk.roll_back()
        assert refusal(site.start().api.sign)[:2] == ("FAILED_PRECONDITION", "KEY_LOCKED")
        assert "rolled back" in site.cli("resume", "--yes", status=2)
        assert f"share {share}" in site.cli("recover", "--yes")
        leaves += [site.leaf() for _ in range(20)]
    assert len(set(leaves)) == 110


def test_a_disk_goes_back_though_another_mount_namespace_has_it(disk):
    disk.snapshot()
    (disk.site.disk / "later").touch()
    command = ["unshare", "--mount", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        disk.roll_back()
    assert not (disk.site.disk / "later").exists()


def test_a_primary_does_not_offer_what_it_gave_to_a_standby(disk, new_store):
    site, standby = disk.site, new_store()
    disk.snapshot()
    site.cli("key", "transfer", "k", "--shares", "23-25", "--to-server", standby.address)
    standby.cli("key", "open-share", "k", "--share", "24")
    leaves = [site.leaf()] + [standby.leaf() for _ in range(64)]
    disk.roll_back()
    site.start()
    sign = ["--server", f"{site.address},{standby.address}", "sign", "--key", "k", site.write("fw")]
    site.cli(*sign, status=2)
    assert "take share 24" in site.cli("key", "recover", "k", "--share", "24", status=2)
    site.cli("recover", "--yes")
    assert min(site.leaf() for _ in range(32)) == 26 * 32 > max(leaves)


def test_a_daemon_in_a_subvolumes_snapshot_signs_no_leaf_of_the_original(new_site, anchor):
    site, clone = new_site(), new_site()
    with contextlib.closing(LoopDisk(site, "btrfs")):
        run("btrfs", "subvolume", "create", site.disk / "a")
        site.env |= anchor
        clone.env |= site.env | {
            name: clone.address for name in ("LEAFSIGN_SERVER", "LEAFSIGN_LISTEN")
        }
        for daemon, volume in ((site, "a"), (clone, "b")):
            daemon.env["LEAFSIGN_DATA_DIR"] = str(site.disk / volume / "data")
            daemon.env["LEAFSIGN_WITNESS_DIR"] = str(site.disk / volume / "witness")
        site.daemon("init")
        site.start().create()
        run("btrfs", "subvolume", "snapshot", site.disk / "a", site.disk / "b")
        try:
            clone.start()
            with ThreadPoolExecutor() as pool:
                outcomes = list(pool.map(lambda daemon: outcome(daemon.api.sign), (site, clone)))
            assert outcomes.count("OK") == 1
            winner, loser = (site, clone) if outcomes[0] == "OK" else (clone, site)
            wait_for(lambda: refusal(loser.api.sign)[1] in ("KEY_LOCKED", "STORE_PAUSED"))
            loser.cli("resume", "--yes", status=2)
            assert winner.leaf() == 1
            winner.stop()
            assert "rolled back" in loser.cli("resume", "--yes", status=2)
        finally:
            clone.kill()


@pytest.fixture
def anchored(new_site, tpm):
    site = new_site()
    site.env |= tpm.variables
    site.daemon("init")
    site.start().create("k", SMALL_TREES)
    return site


def test_a_tpm_outlasts_a_reboot_and_its_absence_is_no_verdict(anchored, tpm):
    site = anchored
    site.leaf()
    site.power_off()
    tpm.kill()
    assert "cannot reach the anchor" in site.daemon("serve", status=2)
    tpm.start()
    assert site.start().leaf() == 1
    site.create("small", ONE_TREE)
    tpm.kill()
    assert refusal(site.api.sign, "small")[:2] == ("UNAVAILABLE", "STORE_UNAVAILABLE")
    assert site.metrics()["leafsign_store_paused"] == 0
    tpm.start()
    wait_for(lambda: outcome(site.api.sign, "small") == "OK")


def test_a_tpm_is_written_seldom(anchored):
    for _ in range(1000):
        anchored.leaf()
    assert anchored.metrics()["leafsign_reservation_duration_seconds_count"] == 10


def test_stores_that_share_a_tpm_interrupt_each_other_harmlessly(new_site, tpm):
    def sign_many(site):
        site.env |= tpm.variables | {"LEAFSIGN_MAX_BATCH": "1"}
        site.daemon("init")
        site.start().create()
        return [site.leaf() for _ in range(40)]

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(sign_many, (new_site(), new_site()))) == [list(range(40))] * 2
    exclusive_refused = "80 01 00 00 00 0A 00 00 01 21"
    assert exclusive_refused in (tpm.root / "tpm.log").read_text()


def test_a_change_of_anchor_pauses(anchored):
    anchored.stop()
    anchored.start("--anchor", "memory").cli("resume", "--yes")
    anchored.leaf()
    anchored.stop()
    shutil.rmtree(anchored.memory)
    assert refusal(anchored.start().api.sign)[1] == "STORE_PAUSED"
