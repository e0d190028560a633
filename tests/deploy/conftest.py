import tempfile

import pytest
from harness import Site
from support import run


def pytest_sessionstart():
    addresses = run("ip", "-oneline", "address").splitlines()
    if any(words[1] != "lo" for words in map(str.split, addresses)):
        pytest.exit("these tests listen on every address; run them with scripts/test-deploy", 2)


@pytest.fixture(scope="session")
def working_container():
    name = run("buildah", "from", "--pull-never", "localhost/leafsign").strip()
    # buildah 1.28 may mount a volume of its own over the one that it is given.
    run("buildah", "config", "--volume=-", name)
    yield name, run("buildah", "mount", name).strip()
    run("buildah", "rm", name)


@pytest.fixture
def image(working_container):
    """Fails a test that would not pass with a read-only root, which buildah cannot give."""
    name, root = working_container
    owned = ["find", root, "-user", "65532", "-printf", "%p %T@\n"]
    before = run(*owned)
    yield name
    assert run(*owned) == before


@pytest.fixture
def site():
    """The places of a store that is not made yet."""
    with tempfile.TemporaryDirectory(prefix="leafsign-") as root:
        site = Site(root)
        yield site
        site.power_off()
