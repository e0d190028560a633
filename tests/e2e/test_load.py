import queue
from concurrent import futures

import pytest
from harness import SMALL_TREES, STATELESS, outcome, refusal, wait_for
from pki import allow


def calls_ended(site, method):
    prefix = "leafsign_rpc_duration_seconds_count"
    series = site.metrics().items()
    return sum(n for name, n in series if name.startswith(prefix) and f'"{method}"' in name)


def stalled_upload(site, release):
    def pieces():
        yield {"request": {"key": "k"}, "chunk": b"a"}
        release.get(timeout=60)
        yield {"last": True}

    return outcome(site.api.upload, "SignStream", pieces())


def test_a_full_queue_refuses_leaves_room_for_others_and_recovers(site):
    site.stop()
    site.start("--max-calls", "20")  # A stream takes 5 places, and its kind gets half.
    release = queue.Queue()
    with futures.ThreadPoolExecutor(20) as pool:
        uploads = [pool.submit(stalled_upload, site, release) for _ in range(20)]
        wait_for(lambda: sum(upload.done() for upload in uploads) == 18)
        assert refusal(site.api.upload, "SignStream", [])[:2] == (
            "RESOURCE_EXHAUSTED",
            "QUEUE_FULL",
        )
        assert site.leaf() == 0
        for _ in uploads:
            release.put(None)
    assert sorted(upload.result() for upload in uploads) == ["OK"] * 2 + ["RESOURCE_EXHAUSTED"] * 18
    release.put(None)
    assert stalled_upload(site, release) == "OK"
    assert site.key().remaining == 768 - 4


def test_one_caller_cannot_take_every_place(network):
    token = network.new_token("greedy")
    network.set_rules(allow("token:greedy", "*", "admin"))
    network.restart("--max-calls", "10")
    api = network.api(token)
    tall = "K-XMSS-LSH_20_256"
    calls = [api.begin("CreateKey", name=f"tall{i}", algorithm=tall) for i in range(12)]
    wait_for(lambda: sum(call.done() for call in calls) == 4)
    assert network.site.leaf() == 0
    network.site.create("short")  # It takes turns with the tall ones.


def test_large_pieces_cannot_take_every_place(site):
    piece = site.api.encode("VerifyStream", request={"key": "k"}) + b"\x18\x00" * 500_000
    release = queue.Queue()

    def pieces():
        yield piece
        release.get(timeout=60)

    upload = site.api.channel.stream_unary("/leafsign.v1.SignerService/VerifyStream")
    calls = [upload.future(pieces()) for _ in range(4)]
    wait_for(lambda: sum(call.done() for call in calls) >= 2)
    assert {refusal(call.result)[1] for call in calls if call.done()} == {"QUEUE_FULL"}
    assert site.leaf() == 0
    for _ in calls:
        release.put(None)


def test_a_stalled_upload_is_ended_and_costs_no_leaf(site):
    site.stop()
    site.start("--stall-seconds", "1")
    release = queue.Queue()
    assert stalled_upload(site, release) == "CANCELLED"
    release.put(None)
    assert site.leaf() == 0


@pytest.mark.unsanitized
def test_a_slow_key_holds_up_no_other_and_drops_cancelled_calls(site):
    site.create("slow", "SLH-DSA-SHAKE-256s")
    site.stop()
    site.start("--threads", "1")
    waiting = [site.api.begin("Sign", key="slow", message=b"") for _ in range(100)]
    wait_for(lambda: any(call.done() for call in waiting))
    assert [site.leaf() for _ in range(20)] == list(range(20))
    assert sum(call.done() for call in waiting) < 50
    for call in waiting:
        call.cancel()
    wait_for(lambda: calls_ended(site, "Sign") == 120)
    assert site.key("slow").versions[0].signatures < 50


@pytest.mark.unsanitized
def test_a_batch_on_a_slow_key_lets_other_calls_in(site):
    site.create("slow", "SLH-DSA-SHAKE-192s")
    batch = site.api.begin("SignBatch", items=[{"key": "slow", "message": b""}] * 100)
    wait_for(lambda: site.key("slow").versions[0].signatures > 0)
    site.api.sign("slow")
    assert site.key("slow").versions[0].signatures < 16
    batch.cancel()


def test_bench_spends_a_hundredth_unless_told_otherwise(site):
    assert site.json("bench", "--key", "k")["signatures"] == "7"
    result = site.json("bench", "--key", "k", "--count", "700", "--in-flight", "4")
    assert site.key().remaining == 61 and result["signatures_per_second"] > 0
    assert 0 < result["p50_seconds"] <= result["p99_seconds"] <= result["max_seconds"]
    assert "--count" in site.cli("bench", "--key", "k", status=2)
    assert "exhausted" in site.cli("bench", "--key", "k", "--count", "62", status=2)


def test_mixed_load_uses_each_leaf_once_and_keeps_to_a_quota(network):
    """Also what ThreadSanitizer watches."""
    site = network.site
    site.create("m", SMALL_TREES)
    site.create("s", STATELESS)
    network.set_rules('[[quota]]\ncallers = "local"\nkeys = "k"\nsignatures = 50')
    load = ["bench", "--in-flight", "8", "--count"]
    with futures.ThreadPoolExecutor(24) as pool:
        others = [
            pool.submit(site.cli, *load, "300", "--key", "m"),
            pool.submit(site.cli, *load, "6", "--key", "s"),
            pool.submit(site.cli, "key", "rotate", "m"),
            pool.submit(site.cli, "backup", "backup"),
            pool.submit(site.reload),
            pool.submit(site.metrics),
        ]
        outcomes = list(pool.map(lambda _: outcome(site.api.sign), range(80)))
        assert [other.exception() for other in others] == [None] * len(others)
    assert outcomes.count("OK") == 50 == 768 - site.key().remaining
    assert sum(version.signatures for version in site.key("m").versions) == 300
    site.cli("ledger", "verify")
