"""What a machine gives a store: a disk that takes snapshots, and a TPM."""

import contextlib
import subprocess

from harness import wait_for


def run(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


class LoopDisk:
    """Holds both of a site's directories in an image file. It needs root."""

    def __init__(self, site, file_system, size="160M", *options):
        self.site, self.image = site, site.root / "image"
        run("truncate", f"--size={size}", self.image)
        run(f"mkfs.{file_system}", "-q", *options, self.image)
        site.env["LEAFSIGN_EPHEMERAL"] = None
        self._mount()

    def _mount(self):
        self.site.disk.mkdir()
        run("mount", "-o", "loop", self.image, self.site.disk)

    def close(self):
        self.site.kill()
        run("umount", self.site.disk)
        # A mount namespace that another test made meanwhile keeps the file system alive, and the
        # next mount would show its cache and not the image. Removing the mount point ends that.
        self.site.disk.rmdir()
        wait_for(lambda: not run("losetup", "--associated", self.image))

    def snapshot(self):
        """While the daemon runs, as a cloud's would be."""
        run("fsfreeze", "--freeze", self.site.disk)
        try:
            run("cp", "--sparse=always", self.image, self.site.root / "snapshot")
        finally:
            run("fsfreeze", "--unfreeze", self.site.disk)

    def roll_back(self):
        self.close()
        run("cp", "--sparse=always", self.site.root / "snapshot", self.image)
        self._mount()


class Tpm:
    def __init__(self, root):
        self.root, self.process = root, None
        self.variables = {"LEAFSIGN_ANCHOR": "tpm", "LEAFSIGN_TPM_TCTI": f"swtpm:path={root}/tpm"}

    def start(self):
        (self.root / "tpm").unlink(missing_ok=True)
        self.process = subprocess.Popen(
            [
                *("swtpm", "socket", "--tpm2", "--flags", "not-need-init,startup-clear"),
                *("--tpmstate", f"dir={self.root}", "--log", f"file={self.root}/tpm.log,level=5"),
                *("--ctrl", f"type=unixio,path={self.root}/tpm.ctrl"),
                *("--server", f"type=unixio,path={self.root}/tpm"),
            ]
        )
        wait_for((self.root / "tpm").exists)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def running(self):
        self.start()
        try:
            yield self
        finally:
            self.kill()
