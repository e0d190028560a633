"""The image, which installs the .deb on a bare Debian, and the Compose file."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from support import DEPLOY, Container, run


def inspect(name):
    return json.loads(run("buildah", "inspect", "--type", "image", name))


@pytest.fixture(scope="module")
def config():
    return inspect("localhost/leafsign")["Docker"]["config"]


@pytest.fixture
def volumes(config, working_container, tmp_path):
    """As Docker makes them: copies of the image's directories."""
    _, root = working_container
    volumes = {path: tmp_path / path.replace("/", "-") for path in config["Volumes"]}
    for path, volume in volumes.items():
        run("cp", "-a", f"{root}{path}", volume)
    return volumes


@pytest.fixture
def host_memory():
    """Stands in for the host's /dev/shm."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        Path(folder).chmod(0o1777)
        yield {"/dev/shm": folder}


@pytest.fixture(scope="module")
def services():
    file = DEPLOY / "docker/compose.yaml"
    return json.loads(run("docker-compose", "-f", file, "config", "--format", "json"))["services"]


def test_the_image_adds_at_most_60_mb_to_its_base():
    base, whole = (
        sum(layer["size"] for layer in json.loads(inspect(name)["Manifest"])["layers"])
        for name in ("localhost/base", "localhost/leafsign")
    )
    assert 10e6 < whole - base <= 60e6


def test_it_signs_and_goes_on_after_a_restart(image, config, volumes, host_memory):
    container = Container(image, volumes | host_memory)
    _, *health_check = config["Healthcheck"]["Test"]
    serve = config["Entrypoint"] + config["Cmd"]
    assert container.run("id", "-u") == "65532\n"
    assert "leafsignd init" in container.run(*serve, status=2)

    container.run(*config["Entrypoint"], "init")
    with container.serve(*serve):
        container.run(*health_check)
        container.create_key()
        assert [container.sign(), container.sign()] == [0, 1]
    container.run(*health_check, status=2)
    with container.serve(*serve):
        assert container.sign() == 2
        container.run("sh", "-c", "leafsign sign --key k - </bin/sh >/var/tmp/piped")
        container.run("leafsign", "verify", "--key", "k", "/bin/sh", "--signature=/var/tmp/piped")


def test_compose_makes_a_store_once(image, services, volumes, host_memory):
    service = services["leafsign"]
    env = {name: value for name, value in service["environment"].items() if value}
    container = Container(image, volumes | host_memory, env)
    with container.serve(*service["entrypoint"]):
        container.create_key()
        assert container.sign() == 0
    with container.serve(*service["entrypoint"]):
        assert container.sign() == 1

    kept = {mount["target"] for mount in service["volumes"]}
    assert set(host_memory) <= kept
    assert set(volumes) - kept == {"/run/leafsign", "/var/tmp"}
    shutil.move(volumes["/var/lib/leafsign/data"] / "journal.db", volumes["/var/tmp"])
    assert "leafsignd restore" in container.run(*service["entrypoint"], status=2)


def test_compose_is_confined_and_names_real_files(services):
    assert set(services) == {"leafsign", "prometheus", "grafana"}
    for service in services.values():
        assert service["read_only"] and service["cap_drop"] == ["ALL"]
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
        for mount in service["volumes"]:
            assert mount["type"] == "volume" or Path(mount["source"]).exists()
    build = services["leafsign"]["build"]
    assert Path(build["context"], build["dockerfile"]).is_file()
