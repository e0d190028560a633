"""Runs the commands of client/examples/README.md and docs/access.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, wait_for
from pki import allow

EXAMPLES = dict(
    re.findall(
        r"^## (\S+)$.*?^```sh\n(.*?)^```",
        (ROOT / "client/examples/README.md").read_text(),
        re.M | re.S,
    )
)
NEEDS_TOOLS = [pytest.mark.interop]


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "language",
    [
        pytest.param(name, marks=NEEDS_TOOLS if name in ("Go", "grpcurl") else [])
        for name in EXAMPLES
    ],
)
def test_an_example_signs(network, language):
    site = network.site
    site.create("firmware")
    network.new_token("ci")
    network.set_rules(allow("token:ci", "firmware", "sign"))
    for folder in ("proto", "client/examples"):
        shutil.copytree(ROOT / folder, site.root / folder)
    (site.root / "build").symlink_to(BUILD)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{ROOT}/build-tools/bin:{os.environ['PATH']}",
        "XDG_STATE_HOME": str(site.root),
        "SERVER": network.address,
        "CA": str(network.authority.certificate),
        "TOKEN": str(site.root / "ci.token"),
    }
    output = subprocess.check_output(
        ["bash", "-ec", EXAMPLES[language]], cwd=site.root, env=environment, text=True
    )
    assert output == "leaf 0: valid\n" or '"remaining": "767"' in output
    assert site.ledger()[-1]["caller"] == "token:ci"


def test_the_walk_through_of_the_access_page(site):
    page = (ROOT / "docs/access.md").read_text()
    prepare, serve, use = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    site.create("firmware")
    site.stop()
    site.run("bash", "-ec", prepare)
    site.start(*serve.replace("\\\n", "").replace(":7443", ":0").split()[2:])
    address = wait_for(lambda: re.search(r"serving on (\S+)", site.log()))[1]
    site.write("firmware.bin")
    assert "leaf 0" in site.run("bash", "-ec", use.replace("127.0.0.1:7443", address))
