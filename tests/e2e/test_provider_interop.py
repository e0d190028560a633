"""The provider's certificates and CMS, in later versions of OpenSSL and against other makers'."""

import os
import shutil
import socket
from pathlib import Path

import pytest
from harness import ROOT
from openssl_harness import CONFIG, PEERS, PROGRAMS, Openssl, commands_in, flipped, signing_rows

pytestmark = [pytest.mark.interop, pytest.mark.unsanitized]

# With the digests that RFC 9814 pairs them with.
SLH_DSA = {
    f"SLH-DSA-{family}-{bits}{speed}": short if bits == 128 else long
    for family, short, long in (("SHA2", "sha256", "sha512"), ("SHAKE", "shake128", "shake256"))
    for bits in (128, 192, 256)
    for speed in "sf"
}
HSS = {"HSS-SHA256_M32_H5_W4_L2": "sha256", "LMS-SHAKE_M24_H5_W8": "shake256"}
CHECK_CMS = "cms -verify -binary -inform DER -out content"


def samples(pattern):
    return sorted(Path(os.environ["LEAFSIGN_PUBLIC_VECTORS"]).glob(f"certificates/{pattern}"))


def preferring_ours(site):
    return site.write("cnf", CONFIG.read_bytes().replace(b"?provider!=", b"?provider="))


def sign_everything(openssl, name, algorithm, digest):
    """Writes NAME.pem, .csr, .crl and, with a digest, .p7s."""
    key = openssl.new_key(name, algorithm)
    openssl.certify(name, key, extensions="-addext keyUsage=digitalSignature,keyCertSign,cRLSign")
    openssl(f"req -new -key {key} -subj /CN={name} -out {name}.csr")
    openssl.new_crl(name, key)
    if digest:
        signer = f"-md {digest} -signer {name}.pem -inkey {key}"
        message = openssl.site.write("message")
        openssl(f"cms -sign -binary {signer} -in {message} -outform DER -out {name}.p7s")


@pytest.mark.parametrize("version", ["system", "3.6"])
def test_sample_certificates(new_site, version):
    openssl = Openssl(new_site(), version)
    check = "verify -no_check_time -check_ss_sig -CAfile {0} {0}"
    assert len(samples("*_cert.*")) == 19
    for sample in samples("*_cert.*"):
        shutil.copy(sample, openssl.site.root / "sample")
        openssl("x509 -in sample -out sample.pem")
        openssl(check.format("sample.pem"))
        for altered in openssl.altered_certificates("sample.pem"):
            assert "signature failure" in openssl.refusal(check.format(altered)), sample
    (key,) = samples("*_public_key.pem")
    assert openssl(f"pkey -pubin -in {openssl.site.write('key', key.read_bytes())}").split() == (
        key.read_text().split()
    )


@pytest.mark.parametrize("version", ["system", "3.6"])
def test_sample_cms(new_site, version):
    site = new_site()
    openssl, check = Openssl(site, version), f"{CHECK_CMS} -noverify -in"
    assert len(samples("*_cms.der")) == 8
    for sample in samples("*_cms.der"):
        if version == "system" and "bc_slh-dsa-shake" in sample.name:
            continue  # Their content digest is SHAKE, which needs OpenSSL 3.5.
        der = sample.read_bytes()
        (content,) = samples(f"{sample.name.split('_slh')[0]}_cms_content.txt")
        openssl(f"{check} {site.write('sample', der)}")
        assert site.read("content") == content.read_bytes()
        wrong_signature = site.write("sample", flipped(der, -100))
        assert "verification failure" in openssl.refusal(f"{check} {wrong_signature}")
        wrong_content = site.write("sample", flipped(der, der.index(content.read_bytes())))
        assert "content verify error" in openssl.refusal(f"{check} {wrong_content}")


@pytest.mark.parametrize("algorithm", SLH_DSA)
def test_plain_openssl_accepts_ours(new_store, algorithm):
    site = new_store()
    sign_everything(Openssl(site, "3.6"), "k", algorithm, SLH_DSA[algorithm])
    assert signing_rows(site) == 4
    plain = Openssl(site, "3.6", config="/dev/null")
    plain("verify -check_ss_sig -CAfile k.pem -CRLfile k.crl -crl_check k.pem")
    assert "verify OK" in plain("req -in k.csr -noout -verify")
    plain(f"{CHECK_CMS} -CAfile k.pem -in k.p7s -content message")


def test_bouncy_castle_accepts_ours(new_store):
    site = new_store()
    openssl, expected = Openssl(site, "3.6"), {}
    algorithms = HSS | {"XMSS-SHA2_10_256": None, "XMSSMT-SHA2_20/4_256": None}
    algorithms |= {name: digest for name, digest in SLH_DSA.items() if name.endswith("f")}
    for i, (algorithm, digest) in enumerate(algorithms.items()):
        sign_everything(openssl, f"k{i}", algorithm, digest)
        expected |= {f"k{i}.{kind}": "true" for kind in ("pem", "csr", "crl")}
        for j, altered in enumerate(openssl.altered_certificates(f"k{i}.pem")):
            expected[site.write(f"k{i}.{j}.pem", site.read(altered))] = "false"
        if digest:
            expected[f"k{i}.p7s"] = "true"
            expected[site.write(f"k{i}.0.p7s", flipped(site.read(f"k{i}.p7s"), -1))] = "false"
    program = ROOT / "tests/e2e/BouncyCastlePki.java"
    verdicts = site.run("java", "-cp", f"{PEERS}/*", program, *expected)
    assert dict(line.split() for line in verdicts.splitlines()) == expected


@pytest.mark.parametrize("version", ["3.2", "3.6", "4"])
@pytest.mark.parametrize("algorithm", ["HSS-SHA256_M32_H5_W4_L2", "SLH-DSA-SHA2-128f"])
def test_detached_cms(new_store, version, algorithm):
    site = new_store()
    sign_everything(Openssl(site, version), "k", algorithm, "sha256")
    assert signing_rows(site) == 4
    assert site.read("message") not in site.read("k.p7s")
    site.stop()
    for openssl in (Openssl(site, verifier) for verifier in PROGRAMS):
        openssl(f"{CHECK_CMS} -CAfile k.pem -in k.p7s -content message")
        openssl.refusal(f"{CHECK_CMS} -CAfile k.pem -in k.p7s -content {site.write('x', b'x')}")


def test_cms_that_a_version_would_get_wrong_costs_nothing(site):
    Openssl(site).certify("k", "leafsign:k")
    sign = f"cms -sign -in {site.write('message')} -signer k.pem -inkey leafsign:k"
    assert "half as long" in Openssl(site, "3.2").refusal(f"{sign} -md shake256")
    assert "whole messages" in Openssl(site, "3.6").refusal(f"{sign} -md sha256 -noattr")
    assert "no default digest" in Openssl(site, "3.6").refusal(sign)
    assert signing_rows(site) == 1


def test_cms_without_attributes(new_store):
    site = new_store()
    sign_everything(
        Openssl(site, "4", preferring_ours(site)), "k", "SLH-DSA-SHA2-128f", "sha256 -noattr"
    )
    openssl = Openssl(site, "4")
    for verifier in (openssl, Openssl(site, "4", config="/dev/null")):
        verifier(f"{CHECK_CMS} -CAfile k.pem -in k.p7s -content message")
        verifier.refusal(f"{CHECK_CMS} -CAfile k.pem -in k.p7s -content {site.write('x', b'x')}")


@pytest.mark.parametrize("prefers_ours", [True, False])
def test_it_shares_slh_dsa_with_the_default_provider(new_store, prefers_ours):
    site = new_store()
    openssl = Openssl(site, "3.6", preferring_ours(site) if prefers_ours else CONFIG)
    openssl("genpkey -propquery provider=default -algorithm SLH-DSA-SHA2-128f -out file.key")
    held = openssl.new_key("k", "SLH-DSA-SHA2-128f")
    openssl.certify("root", "file.key")
    openssl.certify("ca", held, "root", "file.key")
    openssl.certify("leaf", "file.key", "ca", held)
    openssl("verify -CAfile root.pem -untrusted ca.pem leaf.pem")
    assert signing_rows(site) == 1
    assert "only in the daemon" in openssl.refusal(f"pkey -in {held}")
    assert "BEGIN PRIVATE KEY" in openssl("pkey -in file.key")


@pytest.mark.parametrize("version", ["3.6", "4"])
def test_loading_it_breaks_nothing_that_openssl_does_alone(new_site, version):
    site = new_site()
    plain, loaded = Openssl(site, version, config="/dev/null"), Openssl(site, version)
    site.write("message")
    loaded("genpkey -algorithm SLH-DSA-SHA2-128f -out key -outpubkey pub")
    loaded("req -x509 -newkey SLH-DSA-SHAKE-128f -noenc -keyout other -subj /CN=a -out a.pem")
    for option in ("message-encoding:0", "context-string:boot", "deterministic:1"):
        flags = f"-in message -pkeyopt {option}"
        for signer, verifier in ((plain, loaded), (loaded, plain)):
            signer(f"pkeyutl -sign -inkey key {flags} -out signature")
            verifier(f"pkeyutl -verify -pubin -inkey pub {flags} -sigfile signature")
    for command in (
        "pkey -pubin -in pub -text -pubcheck",
        "pkey -in key -check",
        "x509 -text -in a.pem",
    ):
        assert loaded(command) == plain(command)


@pytest.mark.parametrize("version", ["3.2", "3.6", "4"])
@pytest.mark.parametrize("page", ["openssl.md", "root-ca.md"])
def test_the_docs(new_store, version, page):
    site = new_store()
    site.write("firmware.bin")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    listening = f"until grep -q ':{port:04X} 00000000:0000 0A' /proc/net/tcp; do sleep 0.05; done"
    for commands in filter(None, commands_in(page).values()):
        Openssl(site, version).shell(
            commands.replace(":4433", f":{port}").replace("sleep 1", listening)
        )
    assert signing_rows(site) == {"openssl.md": 5, "root-ca.md": 6}[page]
