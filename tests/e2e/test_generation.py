"""Keys whose trees take long to generate."""

import shutil
import subprocess

import pytest
from harness import outcome, wait_for

pytestmark = pytest.mark.unsanitized

TALL = "LMS-SHA256_M32_H20_W1"
CREATE = ["key", "create", "tall", "--algorithm", TALL]


def begin(site, until):
    command = subprocess.Popen(["leafsign", *CREATE], env=site.env, stderr=subprocess.PIPE)
    wait_for(lambda: outcome(site.key, "tall") == "OK")
    wait_for(lambda: site.key("tall").generation_progress > until)
    return command


def size(site):
    return (site.data / "journal.db").stat().st_size


def test_generation_goes_on_after_a_stop_and_a_crash(new_store):
    site = new_store()
    with begin(site, 0.2) as command:
        assert " left" in site.cli("key", "show", "tall")
        site.stop()
        assert b"will go on by itself" in command.stderr.read()
    tile = (site.data / "journal.db").read_bytes()[5 << 20 :][100:200]
    site.start()
    wait_for(lambda: site.key("tall").generation_progress > 0.4)
    site.kill()
    site.start()
    assert "already being generated" in site.cli(*CREATE, "--reserve", "3", status=2)
    site.cli(*CREATE)
    assert tile in (site.data / "journal.db").read_bytes()
    site.cli("sign", "--key", "tall", site.write("file"))
    site.cli("verify", "--key", "tall", "file")
    assert [entry["action"] for entry in site.ledger()] == ["init", "create", "sign"]


def test_a_cancelled_key_gives_its_space_back(new_store):
    site = new_store()
    with begin(site, 0.15) as command:
        assert size(site) > 4 << 20
        command.terminate()
    wait_for(lambda: outcome(site.key, "tall") == "NOT_FOUND")
    assert size(site) < 100_000
    with begin(site, 0.15):
        site.kill()
    site.start().cli("key", "delete", "tall")
    site.restart()
    assert outcome(site.key, "tall") == "NOT_FOUND"
    assert size(site) < 100_000


def test_a_backup_does_not_hold_an_unfinished_key(new_store, new_site):
    site, host = new_store(), new_site()
    with begin(site, 0.05):
        site.cli("backup", host.root / "backup")
        site.kill()
    shutil.copy(site.master_key, host.root)
    host.daemon("restore", "backup")
    host.start().cli("recover", "--used", "none", "--yes")
    assert outcome(host.key, "tall") == "NOT_FOUND"
    assert size(host) < 100_000
