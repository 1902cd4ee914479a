"""The local action, under `watch`, `restart` and `stop`."""

import os
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness import wait_until
from harness.local import HELPER, LocalJob, alive, kill, process_status

OUT_OF_MEMORY = 'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space'


@pytest.fixture
def job(rekindle):
    job = LocalJob(rekindle.folder)
    configure(rekindle)
    yield job
    job.assert_one_writer()


def configure(rekindle, defaults=None, **options):
    local = {"command": ["./job.sh"], **options}
    rekindle.configure({"orders": {"local": local, "checkpoint": "checkpoint"}}, defaults=defaults)


def restart(rekindle, *options, expect=0):
    return rekindle.run("restart", "orders", "--no-wait", *options, expect=expect)


def start_orphan(rekindle, job):
    """A run whose parent has gone."""
    restart(rekindle)
    return job.wait_for_start()


def start_under_watch(rekindle, job):
    """The second run, which is the child of `watch`."""
    first = start_orphan(rekindle, job)
    watch = rekindle.watch()
    kill(first)
    second = job.wait_for_start(2)
    wait_until(lambda: rekindle.status()["run"].startswith(f"{second}-"))
    return watch, second


def diagnoses(rekindle):
    return [event["text"] for event in rekindle.history() if event["event"] == "diagnosed"]


def diagnosis(rekindle, number):
    wait_until(lambda: len(diagnoses(rekindle)) >= number)
    return diagnoses(rekindle)[number - 1]


def journal(rekindle):
    (path,) = rekindle.state_dir.glob("*.db")
    return closing(sqlite3.connect(path, timeout=60, isolation_level=None))


def rename_run(rekindle, change):
    """Makes the journal say what it would after a reboot, a move or the reuse of a pid."""
    old = rekindle.status()["run"]
    process, host = old.split("@")
    parts = dict(zip(("pid", "ticks", "boot"), process.split("-"), strict=True), host=host) | change
    new = "{pid}-{ticks}-{boot}@{host}".format(**parts)
    with journal(rekindle) as database:
        columns = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, column in database.execute(columns).fetchall():
            update = f'UPDATE "{table}" SET "{column}" = replace("{column}", ?1, ?2) WHERE instr("{column}", ?1)'
            database.execute(update, (old, new))
    assert rekindle.status()["run"] == new


def children_of(pid):
    return [int(each) for each in os.listdir("/proc") if each.isdigit() and parent_of(each) == pid]


def parent_of(pid):
    return int(process_status(pid).get("PPid", 0))


def test_the_command_gets_a_clean_process(rekindle):
    job = LocalJob(rekindle.folder)
    elsewhere = rekindle.folder / "two words"
    elsewhere.mkdir()
    variables = {"TZ": "Asia/Tokyo", "ID": 5000000000000001, "FLAG": True, "TEXT": "$HOME; `id`"}
    configure(rekindle, command=["sleep", "600"], directory="two words", environment=variables)
    with job.script.open() as inherited:
        rekindle.run("restart", "orders", "--no-wait", expect=0, pass_fds=[inherited.fileno()])

    status = rekindle.status()
    pid = int(status["run"].split("-")[0])
    process, log = Path(f"/proc/{pid}"), status["facts"]["run.log"]
    assert os.getsid(pid) == pid
    assert (process / "cwd").readlink() == elsewhere
    wait_until(lambda: process_status(pid)["State"].startswith("S"))
    assert {fd.name: os.readlink(fd) for fd in (process / "fd").iterdir()} == {"0": "/dev/null", "1": log, "2": log}
    assert int(process_status(pid)["SigBlk"], 16) == 0
    assert not int(process_status(pid)["SigIgn"], 16) & 1 << signal.SIGPIPE - 1
    environment = (process / "environ").read_text().split("\0")
    expected = {"TZ=Asia/Tokyo", "ID=5000000000000001", "FLAG=true", "TEXT=$HOME; `id`", "REKINDLE_JOB=orders"}
    assert expected <= set(environment)
    assert "TZ=UTC" not in environment
    assert Path(log).parent == rekindle.state_dir
    assert Path(log).stat().st_mode & 0o077 == 0


def test_a_death_is_seen_without_a_poll_and_the_child_is_reaped(rekindle, job):
    configure(rekindle, defaults={"poll": "1h"})
    _, pid = start_under_watch(rekindle, job)
    kill(pid)
    job.wait_for_start(3)
    assert "process.killed" in diagnosis(rekindle, 2)
    assert "signal 9" in diagnosis(rekindle, 2)
    assert not process_status(pid)


def test_a_run_outlives_watch_and_is_adopted(rekindle, job):
    watch, pid = start_under_watch(rekindle, job)
    watch.stop()
    rekindle.watch()
    job.checkpoint.advance()
    rekindle.wait_for_state("running")
    assert alive(pid)
    assert len(job.starts) == 2

    job.tell("exit 0")
    job.wait_for_start(3)
    assert "exit status is not known" in diagnosis(rekindle, 2)


def test_success_is_left_down(rekindle, job):
    start_under_watch(rekindle, job)
    job.tell("exit 0")
    rekindle.wait_for_state("down")
    assert len(job.starts) == 2


def test_a_launcher_that_succeeds_leaves_its_children_the_run(rekindle, job):
    job.begin_with(HELPER)
    _, pid = start_under_watch(rekindle, job)
    job.tell("exit 0")
    wait_until(lambda: not alive(pid))
    job.checkpoint.advance()
    rekindle.wait_for_state("running")
    kill(job.helpers[-1])
    rekindle.wait_for_state("down")


@pytest.mark.parametrize(
    ("order", "cause", "words"),
    [
        ("kill -TERM $$", "process.killed", "signal 15"),
        ("exit 137", "process.killed", "signal 9"),
        ("exit 143", "process.killed", "signal 15"),
        ("ulimit -c 0; kill -SEGV $$", "unknown", "crashed with signal 11"),
        ("exit 3", "unknown", "status 3"),
        ("exit 255", "unknown", "status 255"),
        (f"echo '{OUT_OF_MEMORY}'; kill -KILL $$", "oom.driver", ""),
    ],
)
def test_how_an_end_reads(rekindle, job, order, cause, words):
    start_under_watch(rekindle, job)
    job.tell(order)
    assert f"Cause: {cause}." in diagnosis(rekindle, 2)
    assert words in diagnosis(rekindle, 2)


def test_a_run_is_not_blamed_for_an_earlier_ones_log(rekindle, job):
    start_under_watch(rekindle, job)
    job.tell(f"echo '{OUT_OF_MEMORY}'; exit 1")
    kill(job.wait_for_start(3))
    assert "oom.driver" in diagnosis(rekindle, 2)
    assert "process.killed" in diagnosis(rekindle, 3)


def test_a_large_log_is_set_aside_at_the_next_start(rekindle, job):
    log = rekindle.folder / "job.log"
    log.write_bytes(b"old\n" * (4 << 20))
    job.begin_with("echo new")
    configure(rekindle, log="job.log")
    start_orphan(rekindle, job)
    assert log.read_text() == "new\n"
    assert log.with_name("job.log.1").stat().st_size == 16 << 20


def test_the_old_part_of_a_live_runs_log_is_freed_and_its_end_still_diagnosed(rekindle, job):
    start_orphan(rekindle, job)
    log = rekindle.state_dir / "orders.log"
    # As after months: a terabyte has been freed already, which no diagnosis has the time to read.
    job.tell(f"truncate -s 1T {log}; yes INFO a line | head -c 70M; echo; echo '{OUT_OF_MEMORY}'; touch written")
    wait_until((rekindle.folder / "written").exists)
    rekindle.run("check", expect=0)
    rekindle.run("restart", "orders", "--if-needed", "--dry-run", expect=0)
    assert log.stat().st_blocks * 512 > 70 << 20

    rekindle.watch()
    wait_until(lambda: log.stat().st_blocks * 512 < 33 << 20)
    with log.open("rb") as file:
        file.seek(-32 << 20, os.SEEK_END)
        assert b"\0" not in file.read()
    job.tell("exit 1")
    assert "oom.driver" in diagnosis(rekindle, 1)


def test_a_log_that_a_person_named_is_kept_whole(rekindle, job):
    configure(rekindle, log="job.log")
    job.begin_with("yes INFO a line | head -c 70M")
    start_orphan(rekindle, job)
    rekindle.watch()
    job.checkpoint.advance()
    rekindle.wait_for_state("running")
    assert b"\0" not in (rekindle.folder / "job.log").read_bytes()


def test_remnants_of_a_failed_run_die_before_the_next_start(rekindle, job):
    job.begin_with(HELPER)
    configure(rekindle, stop_timeout="1h")
    _, pid = start_under_watch(rekindle, job)
    kill(pid)
    job.wait_for_start(3)
    assert [alive(each) for each in job.helpers] == [False, False, True]
    assert "process.killed" in diagnosis(rekindle, 2)


def test_a_process_whose_main_thread_has_ended_is_alive(rekindle, job):
    program = "import ctypes, threading, time; threading.Thread(target=time.sleep, args=[600]).start(); "
    program += "ctypes.CDLL(None).pthread_exit(0)"
    job.begin_with(f"python -c '{program}' >/dev/null 2>&1 & echo $! >>helpers")
    start_orphan(rekindle, job)
    wait_until(lambda: process_status(job.helpers[0])["State"].startswith("Z"))
    job.tell("exit 1")
    wait_until(lambda: not alive(job.starts[0]))
    restart(rekindle)
    job.wait_for_start(2)
    job.assert_one_writer()


def test_a_writer_that_left_the_session_holds_up_the_start(rekindle, job):
    job.begin_with("[[ -e helpers ]] || { setsid sleep 600 & echo $! >helpers; }")
    pid = start_orphan(rekindle, job)
    wait_until(lambda: os.getsid(job.helpers[0]) != pid)
    rekindle.watch()
    kill(pid)
    assert "may still be writing" in rekindle.wait_for_state("held")["reason"]
    kill(job.helpers[0])
    job.wait_for_start(2)


def test_stop_lets_even_a_frozen_job_clean_up(rekindle, job):
    job.begin_with("trap 'echo $$ >>cleaned; exit 0' TERM")
    configure(rekindle, stop_timeout="1h")
    pid = start_orphan(rekindle, job)
    os.kill(pid, signal.SIGSTOP)
    rekindle.run("stop", "orders", expect=0)
    assert job.pids("cleaned") == [pid]
    assert "cancelled" in rekindle.wait_for_event("ended")["text"]
    assert not alive(pid)


def test_stop_kills_what_ignores_it(rekindle, job):
    job.begin_with(f"{HELPER}; trap '' TERM")
    configure(rekindle, stop_timeout="200ms")
    pid = start_orphan(rekindle, job)
    rekindle.run("stop", "orders", expect=0)
    assert not alive(pid)
    assert not alive(job.helpers[0])


def test_watch_reaps_and_leaves_down_what_stop_ended(rekindle, job):
    _, pid = start_under_watch(rekindle, job)
    rekindle.run("stop", "orders", expect=0)
    wait_until(lambda: not process_status(pid))
    assert rekindle.status()["state"] == "paused"
    assert len(job.starts) == 2
    rekindle.run("resume", "orders", expect=0)
    job.wait_for_start(3)


def test_watch_reaps_a_child_that_was_replaced_behind_its_back(rekindle, job):
    watch, pid = start_under_watch(rekindle, job)
    job.checkpoint.advance()
    rekindle.wait_for_state("running")
    restart(rekindle)
    third = job.wait_for_start(3)
    wait_until(lambda: not process_status(pid))
    job.checkpoint.advance()
    rekindle.wait_for_state("running")
    assert job.starts[2:] == [third]
    assert watch.code is None


def test_two_restarts_at_once_make_one_writer(rekindle, job):
    start_orphan(rekindle, job)
    both = [rekindle.spawn("restart", "orders", "--no-wait") for _ in range(2)]
    assert 0 in [each.wait().code for each in both]
    pid = int(rekindle.status()["run"].split("-")[0])
    wait_until(lambda: [each for each in job.starts if alive(each)] == [pid])


def test_accepting_the_checkpoint_does_not_lose_the_runs_log(rekindle, job):
    pid = start_orphan(rekindle, job)
    rekindle.run("resume", "orders", "--accept-checkpoint", expect=0)
    job.tell(f"echo '{OUT_OF_MEMORY}'; exit 1")
    wait_until(lambda: not alive(pid))
    rekindle.watch()
    assert "oom.driver" in diagnosis(rekindle, 1)


@pytest.mark.parametrize("forked", [False, True])
def test_killed_before_the_launch_is_on_disk_it_runs_nothing_and_then_finishes(rekindle, job, forked):
    # Opening a FIFO holds the start up just before the fork, and a busy journal just after it.
    log = rekindle.folder / "fifo"
    os.mkfifo(log)
    configure(rekindle, log=log, defaults={"start_grace": "1h"})
    first = rekindle.spawn("restart", "orders", "--no-wait")
    wait_until(lambda: '"starting"' in rekindle.run("history", "orders", "--json").stdout)
    with journal(rekindle) as database:
        if forked:
            database.execute("BEGIN IMMEDIATE")
            with log.open("rb"):
                (child,) = wait_until(lambda: children_of(first.pid))
                first.kill()
                wait_until(lambda: not alive(child))
        first.kill()
    assert not job.starts

    configure(rekindle, defaults={"start_grace": "1h"})
    rekindle.watch()
    job.wait_for_start()


def test_killed_as_the_command_begins_it_finds_the_run(rekindle, job):
    configure(rekindle, command=["sh", "-c", "kill -KILL $PPID; exec ./job.sh"], defaults={"start_grace": "1h"})
    assert rekindle.run("restart", "orders").code == -signal.SIGKILL
    pid = job.wait_for_start()
    rekindle.watch()
    wait_until(lambda: job.checkpoint.advance() or rekindle.status()["state"] == "running")
    assert rekindle.status()["run"].startswith(f"{pid}-")
    assert job.starts == [pid]


def test_killed_while_stopping_it_finishes_the_restart(rekindle, job):
    job.begin_with("trap 'echo $$ >>asked' TERM")
    configure(rekindle, stop_timeout="1h")
    pid = start_orphan(rekindle, job)
    second = rekindle.spawn("restart", "orders")
    wait_until(lambda: job.pids("asked"))
    second.kill()
    configure(rekindle, stop_timeout="100ms")
    rekindle.watch()
    job.wait_for_start(2)
    assert not alive(pid)


@pytest.fixture
def stranger(rekindle):
    process = subprocess.Popen(["sleep", "600"], cwd=rekindle.folder, start_new_session=True)
    yield process
    process.kill()
    process.wait()


@pytest.mark.parametrize("since", ["reuse", "reboot"])
def test_a_stranger_with_the_runs_pid_is_not_the_run(rekindle, job, stranger, since):
    kill(start_orphan(rekindle, job))
    ticks = Path(f"/proc/{stranger.pid}/stat").read_text().split()[21]
    change = {"ticks": ticks, "boot": "00000000"} if since == "reboot" else {}
    rename_run(rekindle, {"pid": stranger.pid, **change})
    restart(rekindle)
    job.wait_for_start(2)
    assert stranger.poll() is None


def test_a_strangers_session_with_the_runs_number_is_left_alone(rekindle, job):
    kill(start_orphan(rekindle, job))
    daemon = ["sh", "-c", "sleep 600 >/dev/null & echo $$ $!"]
    session, member = map(int, subprocess.check_output(daemon, cwd=rekindle.folder, start_new_session=True).split())
    rename_run(rekindle, {"pid": session})
    refused = rekindle.run("restart", "orders", "--no-wait")
    assert refused.code != 0
    assert "stranger" in refused.output
    assert len(job.starts) == 1
    restart(rekindle, "--skip", "run")
    job.wait_for_start(2)
    assert alive(member)


def test_skip_run_does_not_start_beside_a_run_that_can_be_seen(rekindle, job):
    pid = start_orphan(rekindle, job)
    restart(rekindle, "--skip", "run")
    job.wait_for_start(2)
    assert not alive(pid)


def test_a_run_of_another_host_cannot_be_told(rekindle, job):
    kill(start_orphan(rekindle, job))
    rename_run(rekindle, {"host": "elsewhere"})
    assert "only that host can prove it dead" in restart(rekindle, expect=3).output
    assert len(job.starts) == 1
    restart(rekindle, "--skip", "run")
    job.wait_for_start(2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"command": ["no-such-program"]}, "no program `no-such-program` on the PATH"),
        ({"command": ["./checkpoint/metadata"]}, "Permission denied"),
        ({"command": ["sleep 600"]}, "give it as a list"),
        ({"command": ["sleep", "600"], "environment": {"PATH": "/nowhere"}}, "on the PATH (/nowhere)"),
        ({"directory": "nowhere"}, "cannot be entered"),
    ],
)
def test_a_command_that_cannot_run_is_refused_and_the_live_run_kept(rekindle, job, options, words):
    pid = start_orphan(rekindle, job)
    configure(rekindle, **options)
    assert words in restart(rekindle, expect=1).output
    assert alive(pid)


def test_a_failed_exec_gives_the_reason(rekindle, job):
    job.script.write_bytes(job.script.read_bytes().replace(b"\n", b"\r\n"))
    failed = restart(rekindle, expect=4)
    assert "No such file or directory" in failed.output
    assert "CRLF" in failed.output
    job.begin_with("")
    start_orphan(rekindle, job)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"command": ["spark-submit", "--deploy-mode", "cluster", "job.py"]}, "cluster deploy mode"),
        ({"command": ["spark-submit", "--deploy-mode=cluster", "job.py"]}, "cluster deploy mode"),
        ({"command": ["spark-submit", "--conf", "spark.submit.deployMode=cluster", "job.py"]}, "cluster deploy mode"),
        ({"command": ["sh", "-c", "spark-submit --deploy-mode 'cluster' job.py"]}, "cluster deploy mode"),
        ({"command": [""]}, "command"),
        ({"environment": ["A=1"]}, "must map names to values"),
        ({"environment": {"A": [1]}}, "needs a plain value"),
        ({"environment": {"A=B": 1}}, "equals sign"),
    ],
)
def test_bad_settings_are_refused(rekindle, options, words):
    configure(rekindle, **options)
    assert words in rekindle.run("config", expect=2).stderr


def test_client_mode_is_accepted(rekindle):
    configure(rekindle, command=["spark-submit", "--deploy-mode", "client", "--name", "cluster", "job.py"])
    rekindle.run("config", expect=0)
