import datetime

from harness import STATELESS, outcome


def changes(site):
    backup = site.json("status")["backup"]
    actions = [change["action"] for change in backup.get("changes", [])]
    assert site.metrics()["leafsign_backup_due"] == backup.get("due", False) == bool(actions)
    return actions


def test_each_change_to_a_key_makes_a_backup_due(site, new_store):
    other = new_store()
    assert (changes(site), changes(other)) == (["create"], [])
    assert "due: none is on record; create at" in site.cli("status")
    for command in (
        ["rotate", "k"],
        ["open-share", "k", "--share", "31"],
        ["transfer", "k", "--shares", "3", "--to-server", other.address],
        ["disable", "k"],
        ["delete", "k"],
    ):
        site.cli("backup", "backup")
        site.restart()
        assert changes(site) == []
        site.cli("key", *command)
        site.restart()
        assert changes(site) == command[:1]
    assert changes(other) == ["import"]
    other.cli("backup", "backup")
    other.leaf()
    assert changes(other) == []
    other.power_off()
    other.start().cli("recover", "--used", "none", "--yes")
    assert "recover" in changes(other)
    age = datetime.datetime.now().timestamp() - site.metrics()["leafsign_backup_timestamp_seconds"]
    assert 0 <= age < 600
    assert list(site.root.glob("backup.*")) == []


def test_a_backup_counts_only_once_it_is_stored(site):
    site.cli("backup", "/dev/full", status=2)
    site.api.exchange("Backup", id="mine")
    site.create("later", STATELESS)
    assert outcome(site.api.call, "ConfirmBackup", id="another") == "NOT_FOUND"
    assert site.metrics()["leafsign_backup_timestamp_seconds"] == 0
    site.api.call("ConfirmBackup", id="mine")
    assert site.metrics()["leafsign_backup_timestamp_seconds"] > 0
    assert changes(site) == ["create"]
    site.api.exchange("Backup")
    assert changes(site) == []


def test_a_store_that_was_made_anew_keeps_the_lost_ones_backup(site, new_store):
    for day in ("monday", "tuesday"):
        site.cli("backup", day)
    good = {site.read("monday"), site.read("tuesday")}
    anew = new_store()
    for day in ("monday", "tuesday", "monday", "tuesday"):
        anew.cli("backup", site.root / day)
    assert {path.read_bytes() for path in site.root.glob("*.before-*")} == good


def test_a_rehearsal_changes_nothing_and_notices_the_wrong_master_key(site, new_store):
    def files():
        return {path: path.read_bytes() for path in site.root.rglob("*") if path.is_file()}

    name = "a ?#%41 backup"
    site.cli("backup", name)
    site.stop()
    before = files()
    assert "can be restored" in site.daemon("restore", "--check", name)
    assert files() == before
    other = new_store()
    check = ["restore", "--check", site.root / name]
    assert "wrong master key" in other.daemon(*check, status=2)
    assert "--witness-dir" in other.daemon(*check, "--master-key-file", site.master_key, status=2)
