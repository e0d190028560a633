"""Runs the commands of docs/runbooks.md. The tests do only what its prose asks between them."""

import re
import shutil

import pytest
from harness import ONE_TREE, ROOT, STATELESS, refusal, runbook


@pytest.fixture
def site(new_store):
    site = new_store()
    site.create("firmware", ONE_TREE)
    site.leaf("firmware")
    return site


def test_every_runbook_is_tested():
    titles = re.findall(r"^## (.*)", (ROOT / "docs/runbooks.md").read_text(), re.MULTILINE)
    source = "".join(path.read_text() for path in ROOT.glob("tests/e2e/test_*.py"))
    assert [title for title in titles if f'runbook("{title}")' not in source] == []


def test_back_up_and_restore(site):
    (back_up, check, by_pipe), (restore, from_witness) = (
        runbook("Back up"),
        runbook("Restore the journal"),
    )
    back_up(site)
    assert "1 key version(s)" in check(site)
    by_pipe(site)
    site.leaf("firmware")
    site.kill()
    shutil.rmtree(site.data)
    restore(site)
    assert (leaf := site.start().leaf("firmware")) >= 2
    site.kill()
    shutil.rmtree(site.data)
    from_witness(site)
    assert site.start().leaf("firmware") > leaf


def test_a_lost_host(site, new_site):
    (back_up, *_), (restore, recover) = runbook("Back up"), runbook("Replace a lost host")
    back_up(site)
    host = new_site()
    shutil.copy(site.root / "leafsign.backup", host.root)
    shutil.copy(site.master_key, host.root)
    restore(host)
    recover(host.start(), USED="none")
    assert host.leaf("firmware") == 24 * 32
    host.create("new")


def test_a_paused_store(site):
    look, resume, recover = runbook("The store is paused")
    site.power_off()
    assert "after a reboot" in look(site.start())
    resume(site)
    assert site.leaf("firmware") == 1
    site.power_off()
    recover(site.start(), USED="24,26-27")
    assert site.leaf("firmware") == 25 * 32


@pytest.mark.unsanitized
def test_a_locked_key(site):
    look, recover, recover_by_record = runbook("A key is locked")
    with site.rolled_back(anchor="kept"):
        site.leaf("firmware")
    assert "rolled back" in look(site)
    recover(site)
    assert site.leaf("firmware") == 24 * 32
    site.stop()
    shutil.rmtree(site.witness)
    assert "is missing" in look(site.start())
    recover_by_record(site, USED="24")
    assert site.leaf("firmware") == 25 * 32


def test_running_low(site):
    open_share, rotate = runbook("A key is running low")
    open_share(site, SHARE="31")
    assert site.key("firmware").remaining == 767 + 32
    rotate(site)
    assert site.key("firmware").version == 2


def test_a_standby(site, new_store):
    (send,) = runbook("Set up a standby")
    standby = new_store()
    send(site, STANDBY=standby.address, SHARES="16-23,28-31")
    assert (site.leaf("firmware"), standby.leaf("firmware")) == (1, 16 * 32)
    assert site.key("firmware").reserve == standby.key("firmware").reserve == 4 * 32


def test_moving(site, new_store):
    (send,) = runbook("Move to another host or witness")
    site.create("stateless", STATELESS)
    home = new_store()
    send(site, DESTINATION=home.address)
    assert (home.leaf("firmware"), home.key("firmware").reserve) == (1, 256)
    assert home.api.sign("stateless").signature
    assert refusal(site.api.sign, "firmware")[1] == "KEY_EXHAUSTED"


def test_transferring_by_file(site, new_store):
    identify, send, receive = runbook("Transfer by file")
    home = new_store()
    send(site, IDENTITY=identify(home).strip())
    shutil.copy(site.root / "firmware.bundle", home.root)
    receive(home)
    assert (home.leaf("firmware"), site.key("firmware").reserve) == (1, 256)
    site.cli(
        "key", "transfer", "firmware", "--to", home.identity(), "-o", home.root / "firmware.bundle"
    )
    receive(home)
    assert (home.leaf("firmware"), home.key("firmware").reserve) == (2, 256)


def test_changing_the_master_key(site):
    (change,) = runbook("Change the master key")
    site.stop()
    change(site)
    assert site.start("--master-key-file", "new-master.key").leaf("firmware") == 1


def test_archiving_the_ledger(site):
    (archive,) = runbook("Archive the ledger")
    assert "no leaf appears twice" in archive(site)


def test_a_failing_disk(site):
    (look,) = runbook("The daemon cannot sign")
    assert "writable" in look(site)
