"""Messages that are hashed as they arrive."""

import base64
import hashlib
import os

import grpc
import pytest
from harness import ONE_TREE, SMALL_TREES, STATELESS

MESSAGE = os.urandom(3000)


def pieces(message=MESSAGE, **request):
    chunks = [message[:1], b"", message[1:2000], message[2000:]]
    return [{"request": request}, *({"chunk": chunk} for chunk in chunks), {"last": True}]


def verify(site, message=MESSAGE, **request):
    """The version that signed, or 0."""
    response = site.api.upload("VerifyStream", pieces(message, key="k", **request))
    assert response.valid == (response.key_version > 0)
    return response.key_version


@pytest.mark.parametrize(
    "algorithm", [SMALL_TREES, "HSS-SHAKE_M24_H5_W2_L3", STATELESS, "SPHINCS+-Haraka-128f-simple"]
)
def test_a_stream_is_signed_and_verified_as_a_whole_message_is(new_store, algorithm):
    site = new_store()
    site.create("k", algorithm)
    signature = site.api.upload("SignStream", pieces(key="k")).signature
    assert site.api.call("Verify", key="k", message=MESSAGE, signature=signature).valid
    assert verify(site, signature=signature) == 1
    assert verify(site, MESSAGE[:-1], signature=signature) == 0
    assert verify(site, signature=signature[:-1]) == 0


def test_only_many_versions_need_the_spool(site):
    signatures = [site.api.sign(message=MESSAGE).signature]
    for _ in range(2):
        site.cli("key", "rotate", "k")
        signatures.append(site.api.sign(message=MESSAGE).signature)
        for version, signature in enumerate(signatures, 1):
            assert verify(site, signature=signature) == version
    site.stop()
    site.start("--spool-bytes", "1", "--max-stream-bytes", str(len(MESSAGE)))
    assert verify(site, signature=signatures[0], key_version=1) == 1
    with pytest.raises(grpc.RpcError, match="--spool-bytes"):
        verify(site, signature=signatures[0])
    with pytest.raises(grpc.RpcError, match="--max-stream-bytes"):
        verify(site, MESSAGE + b"!", signature=signatures[0], key_version=1)


def test_a_rapid_signature_needs_its_whole_counter(new_store):
    site = new_store()
    site.create("k", ONE_TREE, "--rapid-effort", "2")
    signed = site.api.upload("SignStream", pieces(key="k"))
    signature, counter = signed.signature, signed.counter
    assert verify(site, signature=signature, counter=counter) == 1
    assert verify(site, MESSAGE[:-1], signature=signature, counter=MESSAGE[-1:] + counter) == 0


@pytest.mark.parametrize("size", [(4 << 20) + 1, 5 << 20, (5 << 20) + 70_000])
def test_the_command_sends_every_byte_once(site, size):
    image = os.urandom(size)
    site.cli("sign", "--key", "k", site.write("image", image))
    digest = base64.b64encode(hashlib.sha256(image).digest()).decode()
    assert digest in site.cli("--json", "ledger", "list")
    site.cli("verify", "--key", "k", "image")
