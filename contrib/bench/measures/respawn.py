"""From SIGKILL of a local job to the first instruction of its replacement, with every check and durable write."""

import os
import random
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.kit import Bench, Row, milliseconds
from harness import Checkpoint, wait_until

KILLS = 15
JOB = "#!/bin/sh\necho $$ >pid\necho $$ >started\nexec sleep 600\n"
SUPERVISORD = """
[supervisord]
nodaemon = true
logfile = %(here)s/supervisord.own.log
pidfile = %(here)s/supervisord.pid
childlogdir = %(here)s
[program:job]
command = %(here)s/job.sh
autorestart = true
startsecs = 0
"""
MONIT = """
set daemon 1
set pidfile {0}/monit.pid
set idfile {0}/monit.id
set statefile {0}/monit.state
check process job with pidfile {0}/pid
    start program = "/bin/sh -c 'cd {0}; ./job.sh >/dev/null 2>&1 &'"
"""
SYSTEMD = """
[Unit]
DefaultDependencies=no
[Service]
ExecStart={0}/job.sh
WorkingDirectory={0}
Restart=always
"""
MONIT_PROGRAM = Path(sys.prefix).parent / "monit/usr/bin/monit"


@contextmanager
def job_in(folder: Path) -> Iterator[Callable[[], int]]:
    """Writes the job, and gives a function that waits for its next start and returns the pid."""
    (folder / "job.sh").write_text(JOB)
    (folder / "job.sh").chmod(0o755)
    os.mkfifo(folder / "started")

    def next_start() -> int:
        if not select.select([started], [], [], 60)[0]:
            raise TimeoutError("The job was not started.")
        return int(started.read(64))

    with (folder / "started").open("r+b", buffering=0) as started:
        yield next_start


def time_kills(next_start: Callable[[], int], settle: Callable[[], None]) -> list[float]:
    pid, times = next_start(), []
    for _ in range(KILLS):
        settle()
        began = time.perf_counter()
        os.kill(pid, signal.SIGKILL)
        pid = next_start()
        times.append(time.perf_counter() - began)
    return times


def under_rekindle(bench: Bench, next_start: Callable[[], int]) -> list[float]:
    checkpoint = Checkpoint(bench.folder / "checkpoint", batches=100)
    job = {
        "local": ["./job.sh"],
        "checkpoint": {"url": checkpoint.url, "poll": "100ms"},
        "poll": "250ms",
        "healthy_after": "1ms",
    }
    bench.configure({"job": job})

    def settle() -> None:
        """Only a run that has been healthy is restarted with no back-off."""
        wait_until(lambda: checkpoint.advance() or bench.state("job") == "running")
        for _ in range(4):
            time.sleep(0.3)
            checkpoint.advance()
        time.sleep(0.4)

    bench.run("restart", "job", "--no-wait")
    try:
        with bench.background(bench.command("watch")):
            return time_kills(next_start, settle)
    finally:
        bench.run("stop", "job")


def under_supervisord(bench: Bench, next_start: Callable[[], int]) -> list[float]:
    (bench.folder / "supervisord.conf").write_text(SUPERVISORD)
    with bench.background(["supervisord", "-c", "supervisord.conf"]):
        # It counts a program as running at its first tick, a second after the start.
        return time_kills(next_start, lambda: time.sleep(1.2))


def under_monit(bench: Bench, next_start: Callable[[], int]) -> list[float]:
    (bench.folder / "monitrc").write_text(MONIT.format(bench.folder))
    (bench.folder / "monitrc").chmod(0o600)
    try:
        with bench.background([str(MONIT_PROGRAM), "-I", "-c", "monitrc"]):
            return time_kills(next_start, lambda: time.sleep(1.2 + random.random()))
    finally:
        os.kill(int((bench.folder / "pid").read_text()), signal.SIGKILL)


class CannotStartError(Exception):
    pass


@contextmanager
def own_cgroup(name: str) -> Iterator[Path]:
    """systemd takes over the cgroup that it starts in, with every process there."""
    ours = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    group = Path("/sys/fs/cgroup", ours, name)
    try:
        if not (group.parent / "cgroup.controllers").exists():
            raise CannotStartError("the measure needs cgroup version 2")
        group.mkdir()
    except OSError as error:
        raise CannotStartError(f"it needs a cgroup of its own, and {group} cannot be made: {error.strerror}") from None
    try:
        yield group
    finally:
        (group / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


def under_systemd(bench: Bench, next_start: Callable[[], int]) -> list[float]:
    """A user instance of our own, which sees neither the machine's units nor its bus."""
    if not Path("/run/systemd/system").is_dir():
        raise CannotStartError("a user instance runs only on a machine that was booted with systemd")
    home = bench.folder / "systemd"
    home.mkdir(0o700)
    (home / "job.service").write_text(SYSTEMD.format(bench.folder))
    (home / "exit.target").write_text("[Unit]\nDefaultDependencies=no\nSuccessAction=exit-force\n")
    folders = ["HOME", "XDG_RUNTIME_DIR", "SYSTEMD_UNIT_PATH"]
    empty = ["SYSTEMD_GENERATOR_PATH", "SYSTEMD_ENVIRONMENT_GENERATOR_PATH"]
    env = dict.fromkeys(folders, str(home)) | dict.fromkeys(empty, str(home / "none"))
    env["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={home}/none"
    script = 'echo $$ >"$0/cgroup.procs" && exec /lib/systemd/systemd --user --unit=job.service --log-target=console'
    with own_cgroup(bench.folder.name) as group, bench.background(["/bin/sh", "-c", script, str(group)], env):
        # It gives up on a unit that starts more than five times in ten seconds.
        return time_kills(next_start, lambda: time.sleep(2.5))


def measure(bench: Bench) -> Iterator[Row]:
    with job_in(bench.folder) as next_start:
        ours, theirs = under_rekindle(bench, next_start), under_supervisord(bench, next_start)
        monit = under_monit(bench, next_start)
        try:
            systemd = milliseconds(under_systemd(bench, next_start))
        except CannotStartError as error:
            systemd = f"could not be started here: {error}"
    yield Row(
        f"Local job killed, to respawned (median of {KILLS})",
        milliseconds(ours),
        f"supervisord {milliseconds(theirs)}; Monit {milliseconds(monit)}; systemd {systemd}",
        "25 ms, and 40 times sooner than supervisord",
    )
