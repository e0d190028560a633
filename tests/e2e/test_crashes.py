"""Kills, power cuts and failing disks, against the real daemon."""

import collections
import errno
import itertools
import random
import subprocess
import threading
import time

import grpc
import pytest
from harness import SMALL_TREES, outcome, refusal, wait_for

# From SyncKind in faulty_disk.h.
PLANTED_BUGS = {"synchronous=NORMAL": 1, "no witness fsync": 2, "no directory fsync": 4}


def check_promises(site, released):
    """No leaf twice, a ledger entry for each, and a key that signs on."""
    released.append(site.leaf())
    assert len(set(released)) == len(released), "a leaf was reused"
    recorded = {int(entry["leaf_index"]) for entry in site.ledger() if "leaf_index" in entry}
    assert recorded >= set(released), "a ledger entry was lost"


def try_signing(site, released):
    try:
        released.append(site.leaf())
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.UNAVAILABLE
        return False
    return True


@pytest.mark.unsanitized
def test_32_clients_and_200_kills(new_store):
    site = new_store()
    site.create("k", SMALL_TREES)
    rng = random.Random(1)
    released = []

    def sign_until_killed():
        while try_signing(site, released):
            pass

    for kill in range(200):
        clients = [threading.Thread(target=sign_until_killed) for _ in range(32)]
        for client in clients:
            client.start()
        wait_for(lambda kill=kill: len(released) > 6 * kill)  # However slow the disk is.
        time.sleep(rng.uniform(0, 0.04))
        site.kill()
        for client in clients:
            client.join()
        site.start()
    assert len(released) > 1000
    check_promises(site, released)
    site.cli("ledger", "verify")
    (key,) = site.key().versions
    assert key.remaining + key.burned + key.signatures == 24 << 15


def cut_power_at_every_step(site, ignored_syncs=0):
    released = []
    site.stop()
    for step in itertools.count(1):
        disk = site.start_on_faulty_disk()
        disk("ignore", ignored_syncs)
        disk("cut-at", step)
        finished = try_signing(site, released)
        if finished:
            disk("cut")
        site.process.wait(60)
        check_promises(site.start(), released)
        site.stop()
        if finished:
            return step


@pytest.mark.unsanitized
def test_a_power_cut_at_every_step_of_a_signature(site):
    assert cut_power_at_every_step(site) > 15


@pytest.mark.unsanitized
@pytest.mark.parametrize("bug", PLANTED_BUGS)
def test_that_test_catches_a_planted_bug(site, bug):
    with pytest.raises((AssertionError, grpc.RpcError), match="reused|entry was lost|is locked"):
        cut_power_at_every_step(site, PLANTED_BUGS[bug])


@pytest.mark.unsanitized
@pytest.mark.parametrize("error", [errno.EIO, errno.ENOSPC])
def test_a_failure_at_every_step_of_a_signature(site, error):
    released = []
    site.stop()
    for step in itertools.count(1):
        disk = site.start_on_faulty_disk()
        disk("fail-at", step, 1, error)
        signed = try_signing(site, released)
        assert signed != bool(disk("heal"))
        wait_for(lambda: try_signing(site, released))
        disk("cut")
        site.process.wait(60)
        check_promises(site.start(), released)
        site.stop()
        if signed:
            break
    assert step > 15


@pytest.mark.unsanitized
def test_a_disk_that_stays_full_drains_no_leaves_and_shows(site):
    signature = site.api.sign().signature
    site.stop()
    disk = site.start_on_faulty_disk()
    disk("fail-at", 1, 10**9, errno.ENOSPC)
    assert refusal(site.api.sign)[:2] == ("UNAVAILABLE", "STORE_UNAVAILABLE")
    health = site.api.channel.unary_unary("/grpc.health.v1.Health/Check")
    wait_for(lambda: health(b"") == b"\x08\x02")  # NOT_SERVING
    wait_for(lambda: not try_signing(site, []) and site.log().count("cannot reopen") >= 3)
    assert site.metrics()["leafsign_store_healthy"] == 0
    assert site.json("status")["failure"]
    assert site.api.call("Verify", key="k", message=b"message", signature=signature).valid
    disk("heal")
    assert site.json("sign", "--key", "k", site.write("fw"))["leaf_index"] == "1"
    wait_for(lambda: health(b"") == b"\x08\x01")


@pytest.mark.unsanitized
def test_the_commands_receipt_catches_a_snapshot_rollback(site):
    with site.rolled_back():
        site.cli("sign", "--key", "k", site.write("fw"))
    assert site.key().remaining == 768
    assert "rolled back" in site.cli("sign", "--key", "k", "fw", status=2)
    site.restart()
    assert refusal(site.api.sign)[1] == "KEY_LOCKED"


@pytest.mark.unsanitized
@pytest.mark.parametrize("method", ["Sign", "SignBatch", "SignStream"])
def test_the_receipt_of_a_forgotten_key_locks_the_others(site, method):
    with site.rolled_back():
        site.create("forgotten")
        request = {"key": "forgotten", "receipt": site.api.sign("forgotten").receipt}
    assert outcome(site.key, "forgotten") == "NOT_FOUND"
    fields = {
        "Sign": request | {"message": b""},
        "SignBatch": {"items": [{"key": "k", "message": b""}, request | {"message": b""}]},
        "SignStream": {"request": request, "last": True},
    }
    outcome(site.api.exchange, method, **fields[method])
    assert refusal(site.api.sign)[1] == "KEY_LOCKED"
    assert site.key().versions[0].signatures == 0


def test_the_command_rides_out_kills_and_signs_each_file_once(new_store):
    site = new_store()
    site.create("k", SMALL_TREES)
    files = [site.write(f"f{i}", b"%d" % i) for i in range(1000)]
    command = ["leafsign", "sign", "--key", "k", *files]
    with subprocess.Popen(
        command, env=site.env, cwd=site.root, stdout=subprocess.DEVNULL
    ) as signing:
        for number in (1, 300, 600):
            wait_for((site.root / f"f{number}.sig").exists)
            site.kill()
            site.start()
    assert signing.returncode == 0
    site.cli("verify", "--key", "k", *files)
    messages = collections.Counter(
        e["message_sha256"] for e in site.ledger() if e["action"] == "sign"
    )
    assert len(messages) == 1000 and set(messages.values()) == {1}
