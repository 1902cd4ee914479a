"""What `restart` and `stop` say at their end is what happened."""

import signal

import pytest

from harness import Scenario, wait_until
from standin import faults
from standin.runs import Failure

pytestmark = pytest.mark.slow


def test_a_continuous_job_whose_new_runs_fail_is_not_waited_for(rekindle, orders):
    orders.job.settings["continuous"] = {"pause_status": "UNPAUSED"}
    orders.job.fails_with = Failure("FetchFailedException")
    assert "before it was seen to commit a batch" in rekindle.run("restart", "orders", expect=4).stdout


def test_a_new_run_that_can_no_longer_be_seen_is_not_said_to_be_up(cloud, rekindle, orders):
    orders.job.flowing = False
    restart = rekindle.spawn("restart", "orders")
    rekindle.wait_for_state("confirming", run=orders.wait_for_start())
    cloud.inject("databricks", faults.answer(403))
    restart.wait_for("Cannot tell whether the job is running")
    assert (restart.stop().code, "stopped answering" in restart.stdout) == (3, True)


def test_a_dry_run_does_not_call_a_pause_a_restart(rekindle, orders):
    orders.job.settings["continuous"] = {"pause_status": "UNPAUSED"}
    rekindle.run("restart", "orders", "--if-needed", expect=0)
    orders.job.flowing = False
    orders.checkpoint.lose()
    orders.run.fail("FetchFailedException")
    assert "orders: would pause." in rekindle.run("restart", "orders", "--if-needed", "--dry-run", expect=1).stdout
    orders.assert_untouched()


def test_an_interrupt_is_not_called_a_timeout(cloud, rekindle, orders):
    cloud.inject("vault", faults.hang())
    restart = rekindle.spawn("restart", "orders")
    wait_until(lambda: "Checking" in restart.stderr)
    restart.signal(signal.SIGINT)
    assert (restart.wait().code, restart.stdout) == (3, "orders: unknown. Interrupted before anything was changed.\n")


def test_stop_does_not_advise_a_restart_that_a_pause_would_refuse(rekindle, orders):
    rekindle.run("restart", "orders", "--if-needed", expect=0)
    rekindle.run("pause", "orders", expect=0)
    assert "`rekindle resume` first" in rekindle.run("stop", "orders", expect=0).stdout
    rekindle.run("restart", "orders", expect=1)


def test_a_first_run_is_not_called_a_recovery(cloud, rekindle):
    fresh = Scenario(cloud, "fresh")
    fresh.checkpoint.lose()
    rekindle.configure({"fresh": fresh.settings})
    said = rekindle.run("restart", "fresh", "--first-run", expect=0).stdout
    assert said == f"fresh: running. Run {fresh.job.starts[0].id} has committed the job's first batch.\n"
    assert rekindle.run("restart", "fresh", expect=0).stdout.startswith("fresh: recovered.")


@pytest.mark.many_runs
@pytest.mark.parametrize("ending", ["batch", "interrupt"])
def test_a_second_run_is_no_recovery(rekindle, orders, ending):
    orders.job.settings["max_concurrent_runs"] = 2
    orders.job.flowing = False
    restart = rekindle.spawn("restart", "orders")
    ours = orders.wait_for_start()
    rekindle.wait_for_state("confirming", run=ours)
    theirs = orders.job.start()
    restart.wait_for("both live")
    if ending == "batch":
        orders.job.flowing = True
    else:
        restart.signal(signal.SIGINT)
    told = f"orders: second run. Runs {ours.id} and {theirs.id} are both live"
    assert (restart.wait().code, restart.stdout[: len(told)]) == (4, told)
    assert told in rekindle.run("restart", "orders", "--if-needed", expect=0).stdout
