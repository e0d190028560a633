"""Does for a Pod what a kubelet would, as far as the manifests rely on it."""

import base64
import os
import re
import shutil
import tempfile
from pathlib import Path

from support import Container

ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount"  # buildah does not follow /var/run.


class Node:
    def __init__(self, api, image, root):
        self.api, self.image, self.root = api, image, root

    def claim(self, name):
        return self.root / f"claim-{name}"

    def _contents(self, kind, name):
        data = self.api.get(kind, name).get("data", {})
        decode = base64.b64decode if kind == "secret" else str.encode
        return {key: decode(value) for key, value in data.items()}

    def _volume(self, volume, group):
        if claim := volume.get("persistentVolumeClaim"):
            path = self.claim(claim["claimName"])
            (path / "lost+found").mkdir(0o700, parents=True, exist_ok=True)
        else:
            path = Path(tempfile.mkdtemp(dir=self.root))
        os.chown(path, 0, group)
        path.chmod(0o2775)
        if source := volume.get("secret") or volume.get("configMap"):
            kind = "secret" if "secret" in volume else "configmap"
            name = source.get("secretName") or source["name"]
            for key, value in self._contents(kind, name).items():
                (path / key).write_bytes(value)
                (path / key).chmod(source["defaultMode"] | 0o440)
        return path

    def _env(self, container, labels):
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "6443"}
        for source in (entry["configMapRef"] for entry in container["envFrom"]):
            found = self.api.get("configmap", source["name"])
            assert found or source.get("optional")
            env |= found.get("data", {})
        for entry in container.get("env", []):
            field = entry["valueFrom"]["fieldRef"]["fieldPath"]
            env[entry["name"]] = labels[re.fullmatch(r"metadata.labels\['(.*)'\]", field)[1]]
        return env

    def account(self, name):
        path = Path(tempfile.mkdtemp(dir=self.root))
        path.chmod(0o755)
        (path / "token").write_text(self.api.shell(f"kubectl -n leafsign create token {name}"))
        (path / "namespace").write_text("leafsign")
        shutil.copyfile(self.root / "ca.crt", path / "ca.crt")
        return path

    def containers(self, pod):
        """By name, each with its `spec`."""
        spec = pod["spec"]
        assert not spec["enableServiceLinks"]
        group = spec["securityContext"]["fsGroup"]
        volumes = {volume["name"]: self._volume(volume, group) for volume in spec["volumes"]}
        containers = {}
        for one in spec.get("initContainers", []) + spec["containers"]:
            mounts = {"/etc/hosts": self.root / "hosts"}
            if spec.get("automountServiceAccountToken", True):
                mounts[ACCOUNT] = self.account(spec["serviceAccountName"])
            for mount in one["volumeMounts"]:
                mounts[mount["mountPath"]] = volumes[mount["name"]]
            env = self._env(one, pod["metadata"]["labels"])
            containers[one["name"]] = Container(self.image, mounts, env)
            containers[one["name"]].spec = one
        return containers
