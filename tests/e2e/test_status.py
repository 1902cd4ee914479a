"""`status` tells all that is wrong, fits the terminal, and shows outside text as text."""

import os
import pty
import sqlite3
import termios
from contextlib import closing

import pytest

from harness import wait_until
from harness.rotation import if_needed
from standin import faults
from standin.runs import Failure

pytestmark = pytest.mark.slow


def test_a_running_job_shows_its_open_alerts(rekindle, orders):
    orders.certificate.current.enabled = False
    if_needed(rekindle)
    [alert] = rekindle.status()["alerts"]
    assert "could not be started again" in alert
    assert f"Alert: {alert}" in rekindle.run("status").stdout


def test_a_long_note_is_one_line_in_a_pipe_and_wrapped_on_a_terminal(rekindle, orders):
    if_needed(rekindle)
    rekindle.run("pause", "orders", "--reason", "moving\nthe checkpoint " * 5, expect=0)
    assert len(rekindle.run("status").stdout.splitlines()) == 2

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    rekindle.run("status", stdout=terminal, env={"NO_COLOR": "1"}, expect=0)
    os.close(terminal)
    shown = ""
    while shown.count("checkpoint") < 5:
        shown += os.read(screen, 4096).decode()
    os.close(screen)
    assert max(map(len, shown.splitlines())) <= 100
    assert shown.splitlines()[2].startswith("    moving the checkpoint")


def test_a_run_id_cannot_steer_the_terminal(rekindle, orders):
    if_needed(rekindle)
    with closing(sqlite3.connect(rekindle.state_dir / "journal.db")) as journal, journal:
        journal.execute("UPDATE jobs SET record = replace(record, ?, ?)", (str(orders.run.id), r"odd\u001b[2J"))
    shown = rekindle.run("status", expect=0).stdout
    assert ("odd" in shown, "\x1b" in shown) == (True, False)


def test_a_restart_that_nobody_works_on_is_not_said_to_be_under_way(rekindle, orders):
    rekindle.configure({"orders": orders.settings}, defaults={"backoff": "1h", "max_backoff": "1h"})
    orders.job.fails_with = Failure("FetchFailedException")
    rekindle.run("restart", "orders", expect=4)
    status = rekindle.status()
    assert (status["state"], "Nobody is at work on the restart" in status["reason"]) == ("down", True)

    dry = rekindle.watch("--dry-run")
    assert rekindle.status()["state"] == "down"
    dry.stop()
    watch = rekindle.watch()
    rekindle.wait_for_state("restarting", run=orders.wait_for_start(2))
    watch.kill()
    assert rekindle.status()["state"] == "down"


def test_a_restart_killed_while_the_old_run_lives_is_unattended(cloud, rekindle, orders):
    cloud.inject("databricks.cancel", faults.hang())
    restart = rekindle.spawn("restart", "orders")
    wait_until(lambda: cloud.requests("databricks.cancel"))
    assert rekindle.status()["state"] == "restarting"
    restart.kill()
    assert rekindle.status()["state"] == "unattended"
