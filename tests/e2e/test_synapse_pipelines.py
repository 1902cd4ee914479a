"""Synapse pipelines: the Spark job under a run, parameters, and who else starts one."""

import sqlite3
import time
from contextlib import closing

import pytest

from harness import DAY, HOUR, wait_until
from harness.synapse import SynapseStream
from standin import faults
from standin.runs import NEVER

pytestmark = pytest.mark.slow
TOPIC = {"topic": {"type": "string", "defaultValue": "orders"}}
MARK = {"rekindle_start": {"type": "string", "defaultValue": ""}}
SHARDS = {"shards": {"type": "array", "defaultValue": []}}


@pytest.fixture
def stream(cloud, rekindle):
    return SynapseStream(cloud, rekindle, "pipeline")


@pytest.mark.parametrize("activity", ["SynapseNotebook", "SparkJob"])
def test_a_spark_job_that_outlives_the_cancel_is_ended_and_waited_for(cloud, rekindle, stream, activity):
    job = stream.job
    job.activity_type, job.cancel_ends_session, job.cancel_delay = activity, False, NEVER
    cloud.synapse.refuses_late_cancel = True
    old = job.start(ago=5 * DAY)
    job.pool.add_history(50, ago=DAY, collection=old.livy.collection)
    bystander = cloud.synapse.add_job("pipeline", "other").start()
    restart = rekindle.spawn("restart", "orders", "--no-wait")
    wait_until(lambda: old.phase == "stopping")
    stream.wait_for_polls()
    assert job.runs == [old]
    job.cancel_delay = 0
    assert restart.wait().code == 0
    assert (stream.changes, bystander.phase) == (["cancel_run", "cancel", "create_run"], "running")


def test_the_session_of_a_failed_run_is_ended_before_the_next(cloud, stream):
    cloud.synapse.refuses_late_cancel = True
    old = stream.job.start(ago=600)
    stream.watch()
    old.abandon()
    stream.wait_for_start()
    assert stream.changes == ["cancel", "create_run"]


def test_a_session_left_by_a_persons_cancel_raises_an_alert_and_blocks_a_start(stream):
    old = stream.job.start(ago=HOUR)
    old.verdict = ("Cancelled", time.time() - 600)
    watcher = stream.rekindle.watch().wait_for("lives on")
    assert not stream.changes
    watcher.stop()
    stream.restart()
    assert stream.changes == ["cancel", "create_run"]


def test_a_poll_asks_for_its_own_session_and_not_for_those_of_other_pipelines(cloud, stream):
    own = stream.job.start()
    for number in range(30):
        cloud.synapse.add_job("pipeline", f"other{number}").start()
    stream.watch()
    stream.wait_for_polls(12)
    asked = (int(request.path.rpartition("/")[2]) for request in cloud.requests("synapse.get"))
    assert set(asked) == {own.livy.id}


def test_another_pipelines_session_is_forgotten_some_time_after_its_end(cloud, rekindle, stream):
    other = cloud.synapse.add_job("pipeline", "other").start()
    stream.job.pool.add_history(30, ago=0, collection="sessions")
    stream.job.start()
    stream.watch().stop()
    other.succeed()
    with closing(sqlite3.connect(rekindle.state_dir / "journal.db", isolation_level=None, timeout=60)) as journal:

        def remembered():
            return journal.execute("SELECT count(*) FROM memory WHERE value LIKE ?", [f"%{other.id}%"]).fetchone()[0]

        assert remembered()
        journal.execute("UPDATE memory SET value = json_set(value, '$.others_asked_at', 1) WHERE value LIKE '%others%'")
        stream.rekindle.watch()
        wait_until(lambda: not remembered())


def test_a_session_that_was_listed_before_its_run_is_not_left_for_anothers(cloud, stream):
    stream.job.cancel_ends_session = False
    run = stream.job.start()
    stream.job.pool.add_history(30, ago=0, collection="sessions")
    lag = cloud.inject("synapse.query_runs", faults.answer(200, {"value": []}))
    watcher = stream.rekindle.watch()
    stream.wait_for_polls()
    lag.clear()
    watcher.wait_for(f"Run {run.id} is live")
    run.abandon()
    stream.wait_for_start()
    assert run.ended
    assert not stream.job.starts_beside_a_run


def test_a_session_that_is_not_listed_yet_is_waited_for(stream):
    stream.job.hides_sessions = True
    old = stream.job.start()
    stream.watch()
    old.abandon()
    stream.wait_for_polls()
    assert not stream.changes
    stream.job.hides_sessions = False
    stream.wait_for_start()


def test_a_second_session_under_one_run_raises_an_alert(stream):
    run = stream.job.start()
    watcher = stream.watch()
    stream.job.submit(run)
    watcher.wait_for("two live Spark jobs")


def test_an_unknown_status_is_alive(cloud, stream):
    old = stream.job.start()
    watcher = stream.watch()
    with cloud.lock:
        old.verdict = ("Paused", None)
        old.end("failed")
    stream.wait_for_polls()
    assert "ended" not in watcher.output


@pytest.mark.parametrize(
    ("declared", "omitted", "configured", "expected", "marked"),
    [
        (TOPIC | SHARDS, (), {}, {"topic": "eu", "shards": [1, 2]}, False),
        (TOPIC | SHARDS | MARK, (), {}, {"topic": "eu", "shards": [1, 2]}, False),
        (TOPIC | MARK, ("topic",), {}, {"topic": "eu"}, False),
        (TOPIC | SHARDS | MARK, (), {"shards": [3]}, {"topic": "eu", "shards": [3]}, True),
    ],
    ids=["no-mark", "an-array", "not-shown", "configured"],
)
def test_parameters_keep_their_values_and_types(cloud, stream, declared, omitted, configured, expected, marked):
    cloud.synapse.refuses_undeclared_parameters, cloud.synapse.create_run_status = marked, 200 if marked else 202
    stream.job.declared, stream.job.omitted_parameters = declared, omitted
    stream.job.start(**{name: each for name, each in {"topic": "eu", "shards": [1, 2]}.items() if name in declared})
    stream.configure({"parameters": configured})
    stream.restart()
    parameters = dict(stream.job.starts[0].parameters)
    assert bool(parameters.pop("rekindle_start", "")) == marked
    assert parameters == expected


@pytest.mark.parametrize("declared", [TOPIC, TOPIC | MARK], ids=["unmarked", "marked"])
def test_only_a_marked_run_is_claimed_after_a_lost_reply(cloud, rekindle, stream, declared):
    stream.job.declared = declared
    stream.job.start()
    cloud.inject("synapse.create_run", faults.lose_reply())
    output = rekindle.run("restart", "orders", expect=0).output
    assert len(stream.job.starts) == 1
    assert ("is the one that the unanswered start made" in output) == ("rekindle_start" in declared)


def test_what_would_make_a_restart_unsafe_is_refused(cloud, rekindle, stream):
    stream.job.declared = TOPIC | SHARDS
    stream.job.start(ago=HOUR)
    cloud.synapse.pool("pool2")
    for options, activity_pool, said in [
        ({"pipeline": "typo"}, "pool1", "does not exist"),
        ({"pool": "pool2"}, "pool1", "runs Spark on pool pool1"),
        ({"pool": "pool2"}, None, "has no Spark job of it"),
        ({"parameters": {"topc": "eu"}}, "pool1", "no parameter `topc`"),
        ({"parameters": {"topic": "eu"}}, "pool1", "does not show `shards`"),
    ]:
        stream.job.activity_pool = activity_pool
        stream.configure(options)
        assert said in rekindle.run("check", expect=1).output


def test_a_trigger_is_not_raced(cloud, rekindle, stream):
    old = stream.job.start()
    cloud.synapse.add_trigger("a", "other")
    cloud.synapse.add_trigger("b", "orders", "Stopped")
    rekindle.run("check", expect=0)
    cloud.synapse.add_trigger("hourly", "Orders")
    assert "Trigger hourly can start a second writer" in rekindle.run("check", expect=1).output

    stream.job.concurrency = 1
    watcher = stream.watch()
    old.fail()
    watcher.wait_for("its schedule")
    assert not stream.changes


def test_a_retry_policy_is_not_raced(stream):
    stream.job.policy |= {"retry": 3, "retryIntervalInSeconds": 600}
    old = stream.job.start()
    watcher = stream.watch()
    old.fail()
    watcher.wait_for("its retry policy")
    assert not stream.changes


def test_the_cause_comes_from_the_sessions_driver_log(rekindle, stream):
    stream.job.start(ago=DAY).fail("The notebook failed.", logs="java.io.IOException: No space left on device")
    stream.job.pool.add_history(50, ago=HOUR, collection="sessions")
    assert rekindle.run("diagnose", "--job", "orders", "--json", expect=0).json["cause"] == "disk.full"


def test_an_activitys_timeout_is_no_crash(rekindle, stream):
    stream.job.policy["timeout"] = "0.12:00:00"
    stream.job.start(ago=12 * HOUR).fail()
    assert rekindle.run("diagnose", "--job", "orders", "--json", expect=0).json["cause"] == "platform.lifetime"


def test_an_expiry_that_shows_as_a_cancel_is_restarted(stream):
    old = stream.job.start()
    watcher = stream.watch()
    old.expire("cancelled")
    watcher.wait_for("Cause: platform.lifetime")
    stream.wait_for_start()
