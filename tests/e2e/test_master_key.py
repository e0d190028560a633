import itertools
import os

import pytest
from harness import BUILD

NO_KEY_FILE = {"LEAFSIGN_MASTER_KEY_FILE": None}


def secret_file(site, name, contents):
    site.write(name, contents)
    (site.root / name).chmod(0o600)
    return name


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"ab" * 32, "wrong master key"),
        (b"ab" * 31, "64 hexadecimal"),
        (b"zz" * 32, "64 hexadecimal"),
        (b"\n", "must hold"),
    ],
)
def test_a_wrong_key_is_refused_and_costs_no_leaf(site, contents, cause):
    site.stop()
    for command in ("serve", "init"):
        error = site.daemon(
            command, "--master-key-file", secret_file(site, "wrong", contents), status=2
        )
        assert cause in error and "abab" not in error
    assert "missing" in site.daemon("init", "--master-key-file", "missing", status=2)
    assert not (site.root / "missing").exists()
    assert site.start().key().remaining == 768


@pytest.mark.parametrize("mode", [0o640, 0o604, 0o602])
def test_a_key_that_others_can_reach_is_refused(site, mode):
    site.stop()
    site.master_key.chmod(mode)
    assert "chmod 600" in site.daemon("serve", status=2)


def test_a_key_saved_on_windows_reads_the_same(site):
    site.stop()
    site.master_key.write_bytes(
        b"\xef\xbb\xbf" + site.master_key.read_bytes().strip().upper() + b"\r\n\r\n"
    )
    assert site.start().leaf() == 0


def make_token(site):
    (site.root / "tokens").mkdir()
    site.write("softhsm.conf", f"directories.tokendir = {site.root}/tokens\n".encode())
    site.env |= {"SOFTHSM2_CONF": str(site.root / "softhsm.conf")} | NO_KEY_FILE
    pins = ["--pin", "1234", "--so-pin", "5678"]
    site.run("softhsm2-util", "--init-token", "--free", "--label", "vault", *pins)


@pytest.fixture
def picky(new_site):
    """A site with no store yet, whose master key is in tests/support/picky_token.cc."""
    site = new_site()
    make_token(site)
    site.env |= {
        "LEAFSIGN_PKCS11_MODULE": str(BUILD / "lib/libpicky_token.so"),
        "LEAFSIGN_PKCS11_TOKEN": "vault",
        "LEAFSIGN_PKCS11_PIN_FILE": secret_file(site, "pin", b"1234"),
    }
    return site


@pytest.mark.unsanitized
@pytest.mark.parametrize("way", ["no-gcm", "own-iv", "no-cbc"])
def test_tokens_with_other_mechanisms(picky, way):
    picky.daemon("init", env={"PICKY_TOKEN": way})
    picky.start().create()  # With both mechanisms, it still uses the one that it wrapped with.
    picky.stop()
    error = picky.daemon("serve", env={"PICKY_TOKEN": "removed"}, status=2)
    assert "CKR_DEVICE_REMOVED" in error
    other = ["--pkcs11-key", "other"]
    picky.daemon("init", *other, "--data-dir", "data", "--witness-dir", "witness")
    assert "wrong master key" in picky.daemon("serve", *other, status=2)


@pytest.mark.unsanitized
def test_a_wrong_pin_is_tried_once_and_never_as_the_last(picky):
    picky.daemon("init")
    picky.write("logins", b"")
    assert "no PIN was tried" in picky.daemon("serve", env={"PICKY_TOKEN": "final-try"}, status=2)
    secret_file(picky, "pin", b"4321")
    for command in ("serve", "serve", "init"):
        assert "PIN is wrong" in picky.daemon(command, status=2)
    assert picky.read("logins") == b"login\n"
    secret_file(picky, "pin", b"1234")
    picky.start().create()


def test_the_master_key_moves_from_file_to_passphrase_to_token_to_file(site):
    make_token(site)
    module = "/usr/lib/softhsm/libsofthsm2.so"
    pin = secret_file(site, "pin", b"1234\n")
    kinds = [
        {"master-key-file": site.master_key},
        {"master-passphrase-file": secret_file(site, "phrase", b"correct horse\n")},
        {"pkcs11-module": module, "pkcs11-token": "vault", "pkcs11-pin-file": pin},
        {"master-key-file": "new.key"},
    ]

    def flags(kind, prefix=""):
        return [f"--{prefix}{name}={value}" for name, value in kind.items()]

    for leaf, (old, new) in enumerate(itertools.pairwise(kinds)):
        site.stop()
        site.daemon("change-master-key", *flags(old), *flags(new, "new-"))
        assert "master key" in site.daemon("serve", *flags(old), status=2)
        for name, mistake, cause in [
            (
                "master-passphrase-file",
                secret_file(site, "bad", b"Correct horse"),
                "wrong master key",
            ),
            ("pkcs11-pin-file", "bad", "PIN is wrong"),
            ("pkcs11-token", "other", "no PKCS#11 token"),
            ("pkcs11-module", os.devnull, "cannot load"),
        ]:
            if name in new:
                assert cause in site.daemon("serve", *flags(new | {name: mistake}), status=2)
        assert site.start(*flags(new)).leaf() == leaf
    assert [entry["action"] for entry in site.ledger()].count("change-master-key") == 3
