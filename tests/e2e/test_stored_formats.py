"""A store whose witness is a copy. tests/state/stored_test.cc opens the others."""

import shutil

from harness import ROOT


def test_a_copied_store_opens_and_recovers(new_site):
    site = new_site()
    shutil.copytree(ROOT / "tests/stored/copied", site.root, dirs_exist_ok=True)
    site.master_key.chmod(0o600)
    site.start()
    site.cli("ledger", "verify")
    assert len(site.ledger()) >= 7
    # The witness is a copy, but still read: only it knows that share 24 was opened.
    assert "is a copy" in site.key("lms").versions[0].lock_cause
    assert "25-31" in site.cli("key", "recover", "lms", "--share", "24", status=2)
    for name in ("lms", "xmss"):
        site.cli("key", "recover", name, "--share", "25")
    for name in ("lms", "xmss", "sphincs"):
        site.cli("verify", "--key", name, "message", "--signature", f"{name}.sig")
        site.cli("sign", "--key", name, "message")
        site.cli("verify", "--public-key", f"{name}.pem", "message")
