"""What ordinary tools do to a store."""

import shutil

import pytest
from harness import STATELESS, refusal, wait_for

# Each saves `disk`, and later puts the saved copy back.
TOOLS = {
    "cp -a": ("cp -a disk saved", "rm -r disk && cp -a saved disk"),
    "cp over the files": ("cp -a disk saved", "cp -r saved/. disk"),
    "tar": ("tar cf saved.tar disk", "tar xf saved.tar"),
    "rsync": ("rsync -a disk/ saved", "rsync -aI --delete saved/ disk"),
    "rsync --inplace": ("rsync -a disk/ saved", "rsync -aI --inplace saved/ disk"),
    "hard links": ("cp -al disk saved", "rm -r disk && mv saved disk"),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_restored_copy_is_locked_until_it_is_recovered(site, tool):
    save, restore = TOOLS[tool]
    site.create("s", STATELESS)
    site.stop()
    site.run("sh", "-c", save)
    signature = site.start().api.sign().signature
    site.stop()
    site.run("sh", "-c", restore)
    site.start()

    code, reason, text = refusal(site.api.sign)
    assert (code, reason) == ("FAILED_PRECONDITION", "KEY_LOCKED")
    assert "leafsign key recover k" in text and "24-31" in text and text in site.log()
    assert site.json("status")["locked_keys"] == ["k"]
    assert [v for name, v in site.metrics().items() if name.startswith("leafsign_key_locked")] == [
        1,
        0,
    ]
    assert site.api.call("Verify", key="k", message=b"message", signature=signature).valid
    assert site.api.sign("s").signature
    site.cli("key", "recover", "k", "--share", "24")
    assert site.leaf() == 24 * 32


def test_healthy_handling_locks_nothing(site):
    site.leaf()
    site.stop()
    site.run(
        "sh", "-c", "chmod -R g+rX disk && touch disk/witness/* && cp -al disk links && rm -r links"
    )
    site.run("sh", "-c", "cp -a disk/data moved && mv disk/witness renamed")
    site.start("--data-dir", "moved", "--witness-dir", "renamed")
    assert site.leaf() == 1


def test_an_old_data_directory_loses_to_the_witness(site):
    site.stop()
    site.run("cp", "-a", site.data, "old")
    site.start().leaf()
    site.stop()
    site.start("--data-dir", "old")
    assert site.leaf() == 1
    assert "rolled back" in site.log()
    assert "gap" in site.cli("ledger", "verify")


@pytest.mark.parametrize("damage", ["rm", "truncate -s 5000", "shred -n 1 -s 9000"])
def test_a_damaged_log_reuses_no_leaf(site, damage):
    last = [site.leaf() for _ in range(5)][-1]
    site.kill()
    site.run(*damage.split(), site.data / "journal.db-wal")
    assert site.start().leaf() > last
    assert "behind the witness" in site.log()
    assert "gap" in site.cli("ledger", "verify")


def test_directories_swapped_under_a_running_daemon(site):
    shutil.copytree(site.disk, site.root / "old")
    site.leaf()
    site.run("sh", "-c", "mv disk/data away && mv old/data disk")
    assert "moved or replaced" in refusal(site.api.sign)[2]
    assert int(site.json("sign", "--key", "k", site.write("fw"))["leaf_index"]) > 0
    site.run("sh", "-c", "mv disk/witness gone && mv old/witness disk")
    wait_for(lambda: site.json("status")["locked_keys"])
    assert refusal(site.api.sign)[1] == "KEY_LOCKED"


def test_restore_checks_the_backup_and_keeps_the_former_journal(site, new_store):
    site.cli("backup", "backup")
    site.leaf()
    site.kill()
    other = new_store()
    other.cli("backup", site.root / "foreign")
    for bad in (
        site.write("junk"),
        site.write("empty", b""),
        site.write("half", site.read("backup")[:40000]),
        "foreign",
    ):
        for flags in ([], ["--check"]):
            assert "nothing was changed" in site.daemon("restore", *flags, bad, status=2)
    assert {path.name for path in site.data.iterdir()} == {"journal.db", "journal.db-wal", "spare"}
    assert "former journal" in site.daemon("restore", "backup")
    assert len(list(site.data.glob("replaced-*"))) == 2
    assert site.start().leaf() == 1
