"""Pages of a real daemon's journal go bad."""

import shutil

import pytest
from harness import ONE_TREE, STATELESS, outcome, runbook, wait_for

PAGE = 4096


def zero(path, page):
    with path.open("r+b") as file:
        file.seek(page * PAGE)
        file.write(bytes(PAGE))


def page_with(path, text):
    return path.read_bytes().index(text) // PAGE


@pytest.fixture
def site(site):
    for i in range(60):
        site.api.sign(request_id=f"request {i}", message=b"%d" % i)
    site.cli("backup", "leafsign.backup")
    return site


def lose_entry(site):
    site.stop()
    site.start()
    journal = site.data / "journal.db"
    # In the index, an ID is followed by its row's number. In an entry, by field 10.
    zero(journal, page_with(journal, b"request 30\x52\x20"))


def test_a_bad_ledger_page_replaces_no_backup_and_costs_only_its_own_entries(site):
    good = site.read("leafsign.backup")
    lose_entry(site)
    assert "no backup was made" in site.cli("backup", "leafsign.backup", status=2)
    assert site.read("leafsign.backup") == good
    wait_for(lambda: outcome(site.api.sign) == "OK")
    assert site.metrics()["leafsign_ledger_gap_timestamp_seconds"] > 0

    look, read_older = runbook("The journal was damaged")
    assert "were lost to damage" in look(site)
    ids = {entry.get("request_id") for entry in site.ledger()}
    assert "request 30" not in ids and len(ids) > 45
    (former,) = site.root.glob("leafsign.backup.before-*")
    assert former.read_bytes() == good
    read_older(site, FILE=str(former))
    assert b"request 30" in site.read("older.jsonl")
    assert site.api.sign(request_id="request 59", message=b"59").leaf_index == 59
    site.cli("ledger", "export", "all.jsonl")
    assert int(site.json("ledger", "prune", "--recent", "all.jsonl")["pruned"]) > 50
    site.cli("ledger", "verify")


def test_a_gap_excuses_only_the_entries_that_it_names(site):
    lose_entry(site)
    wait_for(lambda: outcome(site.api.call, "ListLedger") == "OK")
    lines = site.cli("ledger", "export").splitlines(keepends=True)
    site.cli("ledger", "verify", site.write("whole", "".join(lines).encode()))
    site.write("cut", "".join(lines[:5] + lines[6:]).encode())
    assert "does not follow" in site.cli("ledger", "verify", "cut", status=2)


def test_a_damaged_backup_is_refused_but_still_gives_its_keys(site, new_site):
    host = new_site()
    backup = shutil.copy(site.root / "leafsign.backup", host.root / "backup")
    shutil.copy(site.master_key, host.root)
    zero(backup, page_with(backup, b"request 30\x52\x20"))
    for flags in (["--check"], []):
        assert "--repair" in host.daemon("restore", *flags, backup, status=2)
    host.daemon("restore", "--repair", backup)
    host.start().cli("recover", "--used", "none", "--yes")
    assert host.leaf() == 24 * 32
    assert "were lost to damage" in host.cli("ledger", "verify")


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"x" * len(b), lambda b: b[:100]]
)
@pytest.mark.parametrize("command", ["init", "serve"])
def test_a_ruined_journal_is_repaired_only_if_the_witness_has_its_keys(site, damage, command):
    site.create("stateless", STATELESS)
    site.stop()
    journal = site.data / "journal.db"
    ruined = damage(journal.read_bytes()).replace(b"SQLite", b"ruined")
    journal.write_bytes(ruined)
    shutil.copytree(site.witness, site.root / "copy")
    for witness in ("copy", "empty"):
        assert "restore" in site.daemon(command, "--witness-dir", witness, status=2)
    assert journal.read_bytes() == ruined
    if command == "init":
        site.daemon("init")
    assert site.start().leaf() == 60
    assert site.api.sign("stateless").signature
    assert [path.read_bytes() for path in site.data.glob("replaced-*.db")] == [ruined]
    site.create("new", ONE_TREE)
