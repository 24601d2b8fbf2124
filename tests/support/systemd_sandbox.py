"""A real systemd, as process 1 of namespaces and a control group that are made for it.

It knows only the units that a test gives it, and can write nothing of the machine's but `shared`,
which it sees as /srv.
"""
import ctypes
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from driver import eventually, execute

PROGRAM = "/lib/systemd/systemd"

BOOT = f"""
echo $$ > "$0/cgroup.procs"
exec unshare --mount --pid --net --uts --ipc --cgroup --fork --kill-child --mount-proc sh -ec '
    mount -t tmpfs -o mode=755 none /run
    mkdir /run/dev /run/units /run/dotnet
    mount --bind "$0" /srv
    mount --bind -o ro "$1" /run/dotnet
    for name in null zero random urandom; do touch /run/dev/$name; mount --bind /dev/$name /run/dev/$name; done
    mount --rbind /run/dev /dev
    for folder in /tmp /var/tmp; do mount -t tmpfs none $folder; done
    for folder in /var/lib /var/log /usr/local/lib /etc/systemd; do mount -t tmpfs -o mode=755 none $folder; done
    mount --bind -o ro /proc/sys /proc/sys
    mount -t sysfs -o ro none /sys
    mount -t cgroup2 none /sys/fs/cgroup
    mount -o remount,bind,ro /
    mount --make-shared /run  # systemd mounts credentials there from another namespace
    cd /
    printf "[Unit]\\\\nDefaultDependencies=no\\\\n" > /run/units/default.target
    exec env -i container=test SYSTEMD_UNIT_PATH=/run/systemd/system:/run/units {PROGRAM} --system
' "$1" "$2"
"""


class Systemd:
    def __init__(self, pid):
        self.pid, self.root = pid, Path(f"/proc/{pid}/root")
        # Not our own environment, which may name the machine's bus.
        self.inside = ["nsenter", "--target", pid, "--all", "env", "-i", "--chdir=/srv", "PATH=/usr/bin:/bin"]

    def run(self, *command):
        return execute(*self.inside, *command)

    def systemctl(self, *words):
        done = self.run("systemctl", *words)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def show(self, unit, name):
        return self.systemctl("show", unit, "--value", "-p", name)

    def add_unit(self, name, *lines):
        text = "\n".join(["[Unit]", "DefaultDependencies=no", "[Service]", *lines, ""])
        (self.root / f"run/units/{name}.service").write_text(text)
        self.systemctl("daemon-reload")

    @contextmanager
    def network(self):
        """Meanwhile this thread, and all that it starts, has the sandbox's loopback."""
        with open("/proc/thread-self/ns/net") as ours, open(f"/proc/{self.pid}/ns/net") as theirs:
            assert ctypes.CDLL(None).setns(theirs.fileno(), 0) == 0
            try:
                yield
            finally:
                assert ctypes.CDLL(None).setns(ours.fileno(), 0) == 0


def control_groups():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    ours = next((line[4:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line[:3] == "0::"), "")
    return next((Path(mount[1], ours) for mount in mounts if mount[2] == "cgroup2"), None)


@contextmanager
def booted(shared, dotnet_root):
    parent = control_groups()
    if os.geteuid() or not os.path.exists(PROGRAM) or not shutil.which("systemctl"):
        pytest.skip("needs root, and systemd installed")
    if not parent or not os.access(parent, os.W_OK):
        pytest.skip("needs a cgroup2 hierarchy that can be written")
    group = parent / f"clrsight-test-{os.getpid()}"
    group.mkdir()
    outer = subprocess.Popen(["sh", "-ec", BOOT, group, shared, dotnet_root], stdin=subprocess.DEVNULL,
                             start_new_session=True)
    try:
        pid = int(eventually(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text))
        eventually(lambda: Path(f"/proc/{pid}/comm").read_text() == "systemd\n"
                   and Path(f"/proc/{pid}/root/run/systemd/private").exists())
        yield Systemd(pid)
    finally:
        outer.kill(), outer.wait()
        eventually(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)
