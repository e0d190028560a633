import threading
from concurrent import futures

import pytest
from harness import ONE_TREE, SMALL_TREES, STATELESS, Api, refusal

MIB = 1 << 20


def test_a_missing_message_is_an_error_and_an_empty_one_is_signed(site):
    assert refusal(site.api.call, "Sign", key="k")[0] == "INVALID_ARGUMENT"
    signature = site.api.sign(message=b"").signature
    assert site.api.call("Verify", key="k", message=b"", signature=signature).valid
    assert refusal(site.api.call, "Verify", key="k", signature=signature)[0] == "INVALID_ARGUMENT"
    by_key = {"public_key": site.key().public_key, "message": b""}
    assert site.api.call("Verify", signature=signature, **by_key).valid
    assert not site.api.call("Verify", signature=b"junk", **by_key).valid


def test_an_unknown_field_is_refused(site):
    request = Api.encode("Sign", key="k", message=b"m") + b"\xfa\x01\x01x"
    code, _, text = refusal(site.api.raw, "Sign", request)
    assert code == "INVALID_ARGUMENT" and "no field 31" in text


@pytest.mark.parametrize(
    ("key", "field", "unit", "limit"),
    [("k", "message", b"x", 4 * MIB), ("k", "request_id", "x", 128), ("s", "context", b"x", 255)],
)
def test_limits_of_one_call(site, key, field, unit, limit):
    site.create("s", STATELESS)
    code, _, text = refusal(site.api.sign, key, **{field: unit * (limit + 1)})
    assert code == "INVALID_ARGUMENT" and "limit" in text
    assert site.key().remaining == 768
    assert site.api.sign(key, **{field: unit * limit}).signature


def test_limit_of_a_name(site):
    assert site.create("n" * 128, STATELESS)["name"] == "n" * 128
    for name in ("n" * 129, "", "a b", "é"):
        assert (
            refusal(site.api.call, "CreateKey", name=name, algorithm=ONE_TREE)[0]
            == "INVALID_ARGUMENT"
        )


def test_statuses_and_reasons(site):
    assert refusal(site.api.sign, "missing")[0] == "NOT_FOUND"
    assert refusal(site.api.call, "CreateKey", name="k", algorithm=ONE_TREE)[0] == "ALREADY_EXISTS"
    site.api.sign(request_id="id")
    assert refusal(site.api.sign, message=b"other", request_id="id")[0] == "INVALID_ARGUMENT"
    site.api.call("DisableKey", name="k")
    assert refusal(site.api.sign)[:2] == ("FAILED_PRECONDITION", "KEY_DISABLED")


def test_a_key_gives_what_it_promised_down_to_its_last_leaf(new_store):
    site = new_store()
    site.create("k", ONE_TREE, "--reserve", "0")
    assert "cannot be recovered" in site.stderr
    for leaf in range(site.key().remaining):
        response = site.api.sign(request_id=str(leaf))
        assert (response.leaf_index, response.remaining) == (leaf, 1023 - leaf)
    site.restart()
    assert refusal(site.api.sign)[:2] == ("FAILED_PRECONDITION", "KEY_EXHAUSTED")
    assert site.api.call("Verify", key="k", message=b"message", signature=response.signature).valid
    assert site.api.sign(request_id="1023").signature == response.signature


def test_signing_and_restarting_across_trees(new_store):
    site = new_store()
    site.create("k", SMALL_TREES)
    next_leaf = 0
    for boundary in (1 << 5, 1 << 10):
        while (count := min(256, boundary - 1 - next_leaf)) > 0:
            batch = site.api.call("SignBatch", items=[{"key": "k", "message": b""}] * count)
            next_leaf = batch.results[-1].response.leaf_index + 1
        for next_leaf in range(boundary - 1, boundary + 2):
            site.restart()
            response = site.api.sign()
            assert response.leaf_index == next_leaf
            assert site.api.call(
                "Verify", key="k", message=b"message", signature=response.signature
            ).valid
        next_leaf += 1


def test_keys_are_listed_in_pages(new_store):
    site = new_store()
    names = sorted(f"key{i}" for i in range(105))
    for name in names:
        site.api.call("CreateKey", name=name, algorithm=STATELESS)
    first = site.api.call("ListKeys")
    rest = site.api.call("ListKeys", page_size=5, page_token=first.next_page_token)
    assert [key.name for key in [*first.keys, *rest.keys]] == names
    assert len(first.keys) == 100 and not rest.next_page_token


def test_each_item_of_a_batch_has_its_own_result(site):
    good = {"key": "k", "message": b"m", "request_id": "id"}
    items = [good, {"key": "k"}, good, good | {"key": "missing"}, good | {"message": b"other"}]
    results = site.api.call("SignBatch", items=items).results
    assert [result.error.code for result in results] == [0, 3, 0, 5, 3]
    assert results[0].response.signature == results[2].response.signature
    assert site.key().remaining == 767
    check = {"key": "k", "message": b"m", "signature": results[0].response.signature}
    items = [check, check | {"message": b"x"}, check | {"key": "missing"}]
    results = site.api.call("VerifyBatch", items=items).results
    assert [(r.response.valid, r.error.code) for r in results] == [
        (True, 0),
        (False, 0),
        (False, 5),
    ]


def test_limits_of_a_batch(new_store):
    site = new_store()
    site.create("k", ONE_TREE, "--reserve", "0")
    site.create("s", STATELESS)
    item = {"key": "k", "message": b""}
    for method in ("SignBatch", "VerifyBatch"):
        assert "1024" in refusal(site.api.call, method, items=[item] * 1025)[2]
        assert len(site.api.call(method, items=[item] * 1024).results) == 1024
    assert site.key().versions[0].signatures == 1024
    assert "4 MiB" in refusal(site.api.call, "SignBatch", items=[item | {"key": "s"}] * 83)[2]
    assert len(site.api.call("SignBatch", items=[item | {"key": "s"}] * 82).results) == 82


def test_a_stream_signs_the_same_bytes_as_one_call(site):
    pieces = [
        {"request": {"key": "k", "request_id": "id"}, "chunk": b"a"},
        {},
        {"chunk": b"bc", "last": True},
    ]
    signature = site.api.upload("SignStream", pieces).signature
    assert site.api.sign(message=b"abc", request_id="id").signature == signature
    pieces[0]["request"] = {"key": "k", "signature": signature}
    assert site.api.upload("VerifyStream", pieces).valid


def test_an_unfinished_upload_costs_no_leaf(site):
    first = {"request": {"key": "k"}, "chunk": b"a"}

    def dying():
        yield first
        raise ConnectionError

    assert "last" in refusal(site.api.upload, "SignStream", [first])[2]
    assert refusal(site.api.upload, "SignStream", [])[0] == "INVALID_ARGUMENT"
    refusal(site.api.upload, "SignStream", dying())
    site.restart()
    assert site.key().remaining == 768


def test_limits_of_streams(site):
    site.stop()
    site.start("--max-stream-bytes", "1000", "--spool-bytes", "1500")

    def upload(size):
        return site.api.upload(
            "SignStream", [{"request": {"key": "k"}, "chunk": bytes(size), "last": True}]
        )

    assert refusal(upload, 1001)[0] == "INVALID_ARGUMENT"
    upload(1000)
    finish = threading.Event()

    def slow():
        yield {"request": {"key": "k"}, "chunk": bytes(1000)}
        finish.wait(60)
        yield {"last": True}

    with futures.ThreadPoolExecutor() as pool:
        both = [pool.submit(site.api.upload, "SignStream", slow()) for _ in range(2)]
        (refused,), (waiting,) = futures.wait(both, return_when=futures.FIRST_COMPLETED)
        assert refusal(refused.result)[0] == "RESOURCE_EXHAUSTED"
        assert refusal(upload, 501)[0] == "RESOURCE_EXHAUSTED"
        upload(500)
        finish.set()
        assert waiting.result().signature
    upload(1000)


def test_health_is_checked_and_watched_until_the_daemon_stops(site):
    serving, not_serving, unknown = b"\x08\x01", b"\x08\x02", b"\x08\x03"
    check = site.api.channel.unary_unary("/grpc.health.v1.Health/Check")
    watch = site.api.channel.unary_stream("/grpc.health.v1.Health/Watch")
    assert check(b"") == serving
    assert refusal(check, b"\x0a\x01x")[0] == "NOT_FOUND"
    whole, other, dropped = (watch(name, timeout=60) for name in (b"", b"\x0a\x01x", b""))
    assert (next(whole), next(other), next(dropped)) == (serving, unknown, serving)
    dropped.cancel()
    site.stop()
    assert next(whole) == not_serving
    assert refusal(next, whole)[0] == "UNAVAILABLE"


def test_reflection(site):
    reflect = site.api.channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    )
    symbol = b"leafsign.v1.KeyService.GetKey"
    questions = [b"\x3a\x00", b"\x22%c%s" % (len(symbol), symbol), b"\x1a\x01x"]
    services, files, missing = reflect(iter(questions))
    assert b"leafsign.v1.SignerService" in services and b"grpc.health.v1.Health" in services
    assert b"GetKeyRequest" in files and b"KeyVersion" in files and b"nanos" in files
    assert b"no such file" in missing


def test_what_is_no_request_is_refused(site):
    for garbage in (b"\x0a\x05k", b"\x0a\x01\xff", b"\x7b" * 100_000, b"\x00"):
        code, _, text = refusal(site.api.raw, "Sign", garbage)
        assert code == "INVALID_ARGUMENT" and "well-formed SignRequest" in text
    assert refusal(site.api.channel.unary_unary("/no/Such"), b"")[0] == "UNIMPLEMENTED"
    assert site.leaf() == 0


def test_metrics(site):
    site.api.sign(request_id='"}\n')
    refusal(site.api.sign, "missing")
    metrics = site.metrics()
    labels = f'{{algorithm="{ONE_TREE}",key="k",version="1"}}'
    assert {
        name[: -len(labels)]: value for name, value in metrics.items() if name.endswith(labels)
    } == {
        "leafsign_key_signatures_remaining": 767,
        "leafsign_key_signatures_capacity": 1024,
        "leafsign_key_signatures_reserve": 256,
        "leafsign_key_leaves_burned_total": 0,
        "leafsign_key_locked": 0,
        "leafsign_key_version": 1,
        "leafsign_signatures_total": 1,
    }
    assert metrics['leafsign_rpc_duration_seconds_count{code="NOT_FOUND",method="Sign"}'] == 1
    assert metrics["leafsign_reservation_duration_seconds_count"] == 1
    status = site.json("status")
    assert (
        metrics[f'leafsign_build_info{{isa="{status["isa"]}",version="{status["version"]}"}}'] == 1
    )
    assert not any("missing" in name for name in metrics)
