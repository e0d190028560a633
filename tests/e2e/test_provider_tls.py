"""TLS 1.3 between `openssl s_server`, whose key is in the daemon, and `openssl s_client`."""

import re

import pytest
from harness import ONE_TREE, SMALL_TREES, STATELESS
from openssl_harness import Openssl, signing_rows

pytestmark = pytest.mark.unsanitized

HSS = "HSS-SHA256_M32_H5_W4_L2"
SCHEMES = {
    "SLH-DSA-SHA2-128s": ("slhdsa_sha2_128s", 0x0911),
    "SLH-DSA-SHA2-256f": ("slhdsa_sha2_256f", 0x0916),
    "SLH-DSA-SHAKE-128s": ("slhdsa_shake_128s", 0x0917),
    "SLH-DSA-SHAKE-256f": ("slhdsa_shake_256f", 0x091C),
    "K-SPHINCS+-LSH-256s": ("k_sphincs_lsh_256s", 0xFE15),
    "K-SPHINCS+-CHAM-256f": ("k_sphincs_cham_256f", 0xFE36),
    "K-SPHINCS+-LEA-256f": ("k_sphincs_lea_256f", 0xFE46),
    "SPHINCS+-Kupyna-256f": ("sphincs_kupyna_256f", 0xFE56),
    "SPHINCS+-Haraka-128f-simple": ("sphincs_haraka_128f_simple", 0xFE62),
    "SPHINCS+-Haraka-192f-robust": ("sphincs_haraka_192f_robust", 0xFE74),
}


@pytest.mark.interop
@pytest.mark.parametrize("algorithm", SCHEMES)
def test_a_handshake_under_a_stateful_chain(new_store, algorithm):
    site = new_store()
    openssl, (name, code_point) = Openssl(site, "3.6"), SCHEMES[algorithm]
    key = openssl.chain(HSS, SMALL_TREES, algorithm)
    client, _ = openssl.handshake(key, client_flags=f"-sigalgs {name} -msg")
    assert "Verification: OK" in client and "Protocol version: TLSv1.3" in client
    on_the_wire = re.search(r"CertificateVerify\s+0f(?: ..){3} (..) (..)", client)
    assert int("".join(on_the_wire.groups()), 16) == code_point
    assert signing_rows(site) == 4
    assert site.key("leaf").versions[0].signatures == 1


@pytest.mark.interop
@pytest.mark.parametrize(("server", "client"), [("3.2", "4"), ("4", "3.2")])
@pytest.mark.parametrize("algorithm", ["SLH-DSA-SHA2-128f", STATELESS])
def test_other_versions(new_store, server, client, algorithm):
    site = new_store()
    key = Openssl(site).chain("ECDSA", algorithm)
    printed, _ = Openssl(site, server).handshake(key, Openssl(site, client))
    assert "Verification: OK" in printed
    assert signing_rows(site) == 1


def test_an_ecdsa_server_under_a_hash_based_chain(new_store):
    openssl = Openssl(new_store())
    key = openssl.chain(HSS, "SLH-DSA-SHA2-128f", "ECDSA")
    level = "-cipher DEFAULT@SECLEVEL=2"
    client, _ = openssl.handshake(key, server_flags=level, client_flags=level)
    assert "Verification: OK" in client


@pytest.mark.interop
@pytest.mark.parametrize("algorithm", [ONE_TREE, SMALL_TREES, HSS])
def test_a_stateful_key_never_signs_a_handshake(new_store, algorithm):
    site = new_store()
    openssl = Openssl(site, "3.6")
    _, server = openssl.handshake(openssl.chain("ECDSA", algorithm))
    assert signing_rows(site) == 0
    assert "unknown certificate type" in server


@pytest.mark.interop
def test_a_disabled_key_fails_the_handshake(new_store):
    site = new_store()
    openssl = Openssl(site, "3.6")
    key = openssl.chain("ECDSA", STATELESS)
    site.cli("key", "disable", "leaf")
    client, server = openssl.handshake(key)
    assert "alert internal error" in client and "is disabled" in server


@pytest.mark.interop
@pytest.mark.parametrize("issuers", [["SLH-DSA-SHA2-192f"] * 3, ["XMSSMT-SHA2_60/12_512"]])
def test_a_chain_over_the_default_limit(new_store, issuers):
    openssl = Openssl(new_store(), "3.6")
    client, server = openssl.handshake(openssl.chain(*issuers, "SLH-DSA-SHA2-128f"))
    assert "excessive message size" in client
    assert "illegal parameter" in server
