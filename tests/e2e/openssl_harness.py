"""Runs the `openssl` command, with the provider, against a site's daemon."""

import re
import ssl
import subprocess
from pathlib import Path

from harness import BUILD, ROOT

PEERS = ROOT / "build-peers"
CONFIG = BUILD / "lib/leafsign.cnf"
PROGRAMS = {
    "system": Path("/usr/bin/openssl"),
    "3.2": PEERS / "openssl-3.2/bin/openssl",
    "3.6": PEERS / "openssl-3.6/bin/openssl",
    "4": PEERS / "openssl/bin/openssl",
}
CLASSICAL = {"RSA": "-algorithm RSA", "ECDSA": "-algorithm EC -pkeyopt group:P-256"}
CA_EXTENSIONS = "-addext basicConstraints=critical,CA:true -addext keyUsage=keyCertSign,cRLSign"


def commands_in(page):
    """The shell blocks of a docs page, by section."""
    return {
        section.split("\n")[0]: "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
        for section in (ROOT / "docs" / page).read_text().split("\n## ")[1:]
    }


def signing_rows(site):
    return sum(entry["action"] == "sign" for entry in site.ledger())


def flipped(data, position):
    changed = bytearray(data)
    changed[position] ^= 1
    return bytes(changed)


class Openssl:
    def __init__(self, site, version="system", config=CONFIG):
        self.site = site
        self.program = PROGRAMS[version]
        assert self.program.exists(), "run scripts/install-peers"
        path = f"{self.program.parent}:{site.env['PATH']}"
        self.env = site.env | {"OPENSSL_CONF": str(config), "PATH": path}

    def start(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            command, cwd=self.site.root, env=self.env, text=True, errors="replace", **pipes
        )

    def run(self, *command, succeeds=True):
        """Returns all that it printed. To hang or to crash is never an expected failure."""
        with self.start(*command) as process:
            try:
                output, _ = process.communicate(timeout=60)
            finally:
                process.kill()
        assert 0 <= process.returncode < 126 and (process.returncode == 0) == succeeds, output
        return output

    def __call__(self, arguments):
        return self.run(self.program, *arguments.split())

    def refusal(self, arguments):
        return self.run(self.program, *arguments.split(), succeeds=False)

    def shell(self, script, **options):
        assert script
        return self.run("bash", "-euo", "pipefail", "-c", script, **options)

    def new_key(self, name, algorithm):
        """Returns what names the key to OpenSSL."""
        if algorithm in CLASSICAL:
            self(f"genpkey {CLASSICAL[algorithm]} -out {name}.key")
            return f"{name}.key"
        self.site.api.call("CreateKey", name=name, algorithm=algorithm)
        return f"leafsign:{name}"

    def certify(self, name, key, issuer=None, issuer_key=None, extensions=CA_EXTENSIONS):
        """Writes NAME.pem."""
        signer = f"-CA {issuer}.pem -CAkey {issuer_key}" if issuer else ""
        self(f"req -x509 -key {key} -subj /CN={name} {extensions} {signer} -out {name}.pem")

    def chain(self, *algorithms):
        """Writes root.pem, leaf.pem and between.pem, and returns the leaf's key."""
        names = ["root", *(f"ca{i}" for i in range(len(algorithms) - 2)), "leaf"]
        issuer = ()
        for name, algorithm in zip(names, algorithms, strict=True):
            key = self.new_key(name, algorithm)
            self.certify(name, key, *issuer, extensions="" if name == "leaf" else CA_EXTENSIONS)
            issuer = (name, key)
        between = [self.site.read(f"{name}.pem") for name in reversed(names[1:-1])]
        self.site.write("between.pem", b"".join(between))
        return key

    def new_crl(self, name, key):
        """Writes NAME.crl."""
        self.site.write("index", b"")
        self.site.write("ca.cnf", b"[ca]\ndefault_ca = ca\ndatabase = index\n")
        issuer = f"-cert {name}.pem -keyfile {key}"
        self(f"ca -config ca.cnf -gencrl -crldays 1 {issuer} -out {name}.crl")

    def altered_certificates(self, file):
        """Changes a bit of the serial number, and then of the signature, in altered.pem."""
        der = ssl.PEM_cert_to_DER_cert(self(f"x509 -in {file}"))
        serial = bytes.fromhex(self(f"x509 -in {file} -noout -serial").split("=")[1])
        for position in (der.index(serial, 13) + len(serial) - 1, -1):
            pem = ssl.DER_cert_to_PEM_cert(flipped(der, position))
            yield self.site.write("altered.pem", pem.encode())

    def handshake(self, key, client=None, server_flags="", client_flags=""):
        """Serves leaf.pem once. Returns what the client and the server printed."""
        chain = "-cert_chain between.pem" if self.site.read("between.pem") else ""
        serve = f"s_server -accept 127.0.0.1:0 -naccept 1 -www -cert leaf.pem -key {key} {chain}"
        with self.start(self.program, *serve.split(), *server_flags.split()) as server:
            try:
                printed = ""
                while not (address := re.search(r"ACCEPT (\S+)\n", printed)):
                    if not (line := server.stdout.readline()):
                        return "", printed
                    printed += line
                client = client or self
                connect = f"s_client -connect {address[1]} -CAfile root.pem -verify_return_error"
                flags = f"{connect} -brief {client_flags}".split()
                with client.start(client.program, *flags) as process:
                    return process.communicate(timeout=60)[0], server.communicate(timeout=60)[0]
            finally:
                server.kill()
