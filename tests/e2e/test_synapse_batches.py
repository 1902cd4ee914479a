"""Synapse batches and Spark job definitions: finding them in a pool's list, reading them, and starting the next."""

import threading

import pytest

from harness import DAY, wait_until
from harness.synapse import SynapseStream
from standin import faults
from standin.runs import NEVER, Failure
from standin.synapse.jobs import SIZES

pytestmark = pytest.mark.slow
MARK = "spark.rekindle.launchId"


@pytest.fixture
def stream(cloud, rekindle):
    return SynapseStream(cloud, rekindle, "batch")


@pytest.fixture
def definition(cloud, rekindle):
    return SynapseStream(cloud, rekindle, "definition")


@pytest.mark.parametrize(
    ("before", "after", "true_total", "past_the_end"),
    [(0, 0, False, {"sessions": []}), (19, 0, True, {}), (20, 59, False, {"sessions": None}), (333, 70, True, {})],
)
def test_the_live_batch_is_found_wherever_it_is_listed(cloud, stream, before, after, true_total, past_the_end):
    cloud.synapse.total_counts_the_pool, cloud.synapse.past_the_end = true_total, past_the_end
    cloud.inject("synapse.applications", faults.answer(403))
    stream.job.pool.add_history(before)
    old = stream.job.start(ago=6 * DAY)
    stream.job.pool.add_history(after, ago=DAY)
    stream.restart()
    assert (old.outcome, len(stream.job.starts)) == ("cancelled", 1)
    assert all(request.query["detailed"] == "true" for request in cloud.requests("synapse.list"))


@pytest.mark.parametrize("shown", [0, 3])
def test_a_page_with_fewer_entries_than_its_total_is_not_the_end(cloud, stream, shown):
    stream.job.pool.add_history(5, ago=3600)
    stream.job.start()
    cloud.inject("synapse.applications", faults.answer(403))
    cloud.inject("synapse.list", faults.rewrite(lambda page: page.update(sessions=page["sessions"][:shown])))
    assert "fewer Spark jobs than it counts" in stream.restart(expect=3).output
    assert not stream.changes


def test_the_place_in_the_list_is_remembered_between_processes(cloud, rekindle, stream):
    stream.job.pool.add_history(5000)
    stream.job.start()
    watcher = stream.watch()
    stream.wait_for_polls()
    watcher.stop()
    cloud.log.clear()
    stream.restart()
    assert min(int(request.query["from"]) for request in cloud.requests("synapse.list")) > 4950


@pytest.mark.parametrize("dropped", [5, 35, 90])
def test_a_new_batch_is_seen_after_old_ones_are_dropped(cloud, stream, dropped):
    pool = stream.job.pool
    pool.add_history(100)
    old = stream.job.start()
    watcher = stream.watch()
    old.cancel()
    watcher.wait_for("ended: cancelled").stop()
    del pool.entries["batches"][:dropped]
    new = stream.job.start()
    pool.add_history(45, ago=0)
    cloud.inject("synapse.applications", faults.answer(403))
    stream.rekindle.watch().wait_for(f"Run {new.id} is live")


def test_a_batch_that_outlived_its_week_is_found(stream):
    old = stream.job.start(ago=20 * DAY)
    stream.job.pool.add_history(60, ago=10 * DAY)
    stream.restart()
    assert (old.outcome, len(stream.job.starts)) == ("cancelled", 1)


def test_jobs_on_one_pool_share_its_list(cloud, rekindle):
    jobs = [cloud.synapse.add_job("batch", f"job{n}", checkpoint=cloud.adls.checkpoint(f"job{n}")) for n in range(8)]
    runs = [job.start() for job in jobs]
    settings = {job.name: {"synapse": job.options, "checkpoint": str(job.checkpoint.path)} for job in jobs}
    rekindle.configure(settings)
    watcher = rekindle.watch()
    for run in runs:
        watcher.wait_for(f"Run {run.id} is live")
    # Their batches fall out of the page that is polled, so that each poll of each job shows as a request by id.
    jobs[0].pool.add_history(15, ago=0)
    wait_until(lambda: len(cloud.requests("synapse.get")) >= 24)
    cloud.log.clear()
    wait_until(lambda: len(cloud.requests("synapse.get")) >= 40)
    assert len(cloud.requests("synapse.list")) <= len(cloud.requests("synapse.get")) / 2


@pytest.mark.parametrize("recent", [100, 490, 500])
def test_a_restart_reads_a_busy_pool_once_and_each_further_look_costs_the_same(cloud, rekindle, recent):
    """The last page begins at a different place for each size."""
    jobs = [cloud.synapse.add_job("batch", f"job{n}", cancel_delay=0) for n in range(2)]
    for job in jobs:
        job.start(ago=600)
    jobs[0].pool.add_history(recent, ago=60)
    rekindle.configure(
        {job.name: {"synapse": job.options, "checkpoint": str(cloud.adls.checkpoint(job.name).path)} for job in jobs},
        defaults={"poll": "1h"},
    )
    rekindle.run("restart", "--all", "--no-wait", expect=0)
    assert [len(job.starts) for job in jobs] == [1, 1]
    # How often the last page is polled depends on how soon the cancels land.
    earlier_pages = [each for each in cloud.requests("synapse.list") if int(each.query["from"]) < recent - 10]
    assert len(earlier_pages) <= recent / 19 + 12 * len(jobs)


@pytest.mark.many_runs
@pytest.mark.parametrize("dropped", [None, 0, 25], ids=["alone", "as-the-oldest-goes", "as-another-old-one-goes"])
def test_a_batch_that_is_listed_late_is_not_hidden_by_pages_read_before(cloud, stream, dropped):
    """When an old entry goes at the same moment, the end of the list looks just as it did."""
    job, pool = stream.job, stream.job.pool
    pool.add_history(50, ago=DAY)
    job.start(ago=600)
    pool.add_history(60, ago=300)
    job.hides_new_runs = True
    rival = job.start(ago=200)
    pool.add_history(60, ago=100)

    def list_it():
        with cloud.lock:
            job.hides_new_runs = False
            if dropped is not None:
                del pool.entries["batches"][dropped]

    cloud.inject("synapse.applications", faults.answer(403))
    cloud.inject("synapse.cancel", faults.after(list_it), times=1)
    assert rival.id in stream.restart(expect=None).output
    assert not job.starts_beside_a_run


def test_a_cancel_in_the_queue_is_no_crash(stream):
    stream.job.room = 0
    queued = stream.job.start()
    watcher = stream.watch()
    queued.cancel()
    watcher.wait_for("Run pool1/0 ended: cancelled")
    stream.wait_for_polls()
    assert not stream.changes


def test_only_the_scheduler_proves_death(stream):
    run = stream.job.start()
    watcher = stream.watch()
    for shown in [
        {"state": "dead"},
        {"state": "killed", "result": "Cancelled"},
        {"state": "dead", "schedulerInfo": {"currentState": "Ended"}},
        {"state": "hibernating", "result": "Thawed", "appId": None, "appInfo": None, "log": None, "livyInfo": None},
    ]:
        run.shown_as = shown
        stream.wait_for_polls(3)
    assert "ended" not in watcher.output
    assert not stream.changes


def test_a_clean_exit_is_reported_as_down(stream):
    run = stream.job.start()
    watcher = stream.watch()
    run.succeed()
    watcher.wait_for("ended: succeeded")
    wait_until(stream.rekindle.alerts)
    assert not stream.changes


def test_a_run_keeps_its_pool_when_the_configuration_changes(cloud, stream):
    old = stream.job.start()
    stream.watch().stop()
    stranger = cloud.synapse.add_job("batch", "other", pool="pool2").start()
    assert (old.livy.id, stranger.livy.id) == (0, 0)
    stream.configure({"pool": "pool2"})
    stream.rekindle.run("stop", "orders", expect=0)
    assert (old.outcome, stranger.phase) == ("cancelled", "running")


def test_no_refusal_is_taken_for_the_runs_end(cloud, stream):
    stream.job.start()
    stream.job.pool.add_history(30, ago=0)
    watcher = stream.watch()
    firewall = {"error": {"code": "ClientIpAddressNotAuthorized", "message": "Client Ip address : 192.0.2.1"}}
    for route, fault in [
        ("synapse", faults.answer(401)),
        ("synapse", faults.answer(403, firewall)),
        ("synapse", faults.answer(404, "Not Found")),
        ("synapse.list", faults.answer(200, {})),
        ("synapse.get", faults.answer(200, {})),
        ("synapse.get", faults.answer(404, {})),
        ("synapse.get", faults.html(404)),
    ]:
        outage = cloud.inject(route, fault, times=2)
        wait_until(lambda outage=outage: outage.hits == 2)
    stream.wait_for_polls()
    assert "ended" not in watcher.output
    assert not stream.changes


@pytest.mark.parametrize("body", [{"error": {"code": "NotFound"}}, "Not found."], ids=["json", "text"])
def test_a_batch_that_vanishes_is_not_taken_for_dead(cloud, stream, body):
    cloud.synapse.missing_body = body
    stream.job.start()
    watcher = stream.watch()
    stream.job.pool.entries["batches"].clear()
    watcher.wait_for("no longer shows a run")
    assert not stream.changes


def test_a_403_names_the_role(cloud, rekindle, stream):
    stream.job.start()
    cloud.inject("synapse", faults.answer(403))
    assert "Synapse Compute Operator" in rekindle.run("check", expect=3).output


@pytest.mark.parametrize("keeps_tags", [True, False])
def test_the_request_is_copied_under_the_configured_members(cloud, stream, keeps_tags):
    cloud.synapse.keeps_tags = keeps_tags
    old = stream.job.start(tags={"team": "data"}, artifactId="ci", jars=["a.jar"], conf={"a.b": "1", "c.d": "2"})
    stream.configure({"parameters": {"args": ["--rate", 5, True], "conf": {"c.d": 3}, "numExecutors": "4"}})
    stream.restart()
    new = stream.job.starts[0].parameters
    assert new["conf"].pop(MARK).startswith("rk-")
    changed = {"args": ["--rate", "5", "true"], "conf": {"a.b": "1", "c.d": "3"}, "numExecutors": 4}
    assert new == old.parameters | changed | ({} if keeps_tags else {"tags": {}})


def test_a_batch_that_never_ran_is_not_copied(stream):
    stream.job.start(args=["good"]).fail()
    stream.job.room = 0
    stream.job.start(args=["typo"]).cancel()
    stream.job.room = NEVER
    stream.restart()
    assert stream.job.starts[0].parameters["args"] == ["good"]


def test_a_masked_secret_is_not_copied(cloud, stream):
    cloud.synapse.masks_secrets = True
    stream.job.start(conf={"spark.acme.secret": "hunter2hunter2"})
    assert "conf.spark.acme.secret" in stream.restart(expect=1).output
    assert not stream.changes
    stream.configure({"parameters": {"conf": {"spark.acme.secret": "hunter2hunter2"}}})
    assert "hunter2" not in stream.restart().output
    assert stream.job.starts[0].parameters["conf"]["spark.acme.secret"] == "hunter2hunter2"


def test_a_first_batch_needs_its_request(stream):
    assert "no batch of the last week" in stream.restart("--first-run", expect=1).output
    stream.configure({"parameters": {"file": "abfss://apps@acme.dfs.core.windows.net/a.py", **SIZES}})
    stream.restart("--first-run")
    assert stream.job.starts[0].parameters["name"] == "orders"


def test_a_pipelines_batch_is_not_copied(stream):
    stream.job.start(conf={"spark.synapse.context.pipelinejobid": "1b9d6bcd"})
    assert "begun by a pipeline" in stream.restart(expect=1).output
    assert not stream.changes


@pytest.mark.many_runs
def test_an_unanswered_start_is_not_sent_again_and_only_its_own_batch_answers_it(cloud, stream):
    old = stream.job.start()
    watcher = stream.watch()
    lands = threading.Event()
    cloud.inject("synapse.create", faults.land_late(lands))
    old.fail()
    watcher.wait_for("may or may not")
    rival = stream.job.start()
    watcher.wait_for(f"Run {rival.id} is live")
    stream.wait_for_polls()
    assert "is the one that the unanswered start made" not in watcher.output

    lands.set()
    ours = stream.wait_for_start()
    wait_until(lambda: ours.ended)
    assert (rival.phase, stream.changes) == ("running", ["create", "cancel"])


@pytest.mark.parametrize("shown_as", ["failed", "cancelled"])
def test_expiry_is_restarted_and_spends_no_budget(stream, shown_as):
    stream.job.flowing = False  # so that nothing resets the budget, and every end is at the same batch
    stream.checkpoint.open()
    stream.checkpoint.advance()
    stream.configure(defaults={"backoff": "1ms", "max_backoff": "10ms"})
    run = stream.job.start()
    watcher = stream.watch()
    for count in range(1, 8):
        wait_until(lambda run=run: run.phase == "running")
        run.expire(shown_as)
        run = stream.wait_for_start(count)
        watcher.wait_for(f"Started run {run.id}")
    assert watcher.output.count("Cause: platform.lifetime") == 7


def test_the_time_limit_is_a_cause_with_advice_of_its_own(stream):
    stream.job.start().expire("failed")
    found = stream.rekindle.run("diagnose", "--job", "orders", "--json", expect=0).json
    assert (found["cause"], "max_age" in found["advice"][0]) == ("platform.lifetime", True)


@pytest.mark.parametrize(
    ("failure", "in_error_code", "serves_logs", "cause"),
    [
        (Failure("Done.", code="Spark_User_SparkSQL_ReadTimedOut"), True, False, "network.unreachable"),
        (Failure("Done.", code="MAXIMUM_WORKSPACE_CAPACITY_EXCEEDED"), False, False, "capacity"),
        (Failure("Done.", code="Spark_System_ABFS_OperationFailed"), True, False, "unknown"),
        (Failure(logs="INFO Filler\n" * 300_000), True, True, "oom.driver"),
    ],
    ids=["user-but-passing", "only-in-the-message", "system-but-not-passing", "end-of-a-long-log"],
)
def test_the_cause_comes_from_the_log_and_the_whole_code(cloud, stream, failure, in_error_code, serves_logs, cause):
    cloud.synapse.shows_error_codes, cloud.synapse.serves_logs = in_error_code, serves_logs
    stream.job.start().end("failed", failure)
    assert stream.rekindle.run("diagnose", "--job", "orders", "--json", expect=0).json["cause"] == cause


@pytest.mark.parametrize("named_after_it", [True, False])
def test_a_definitions_batch_is_told_from_its_twins(cloud, definition, named_after_it):
    definition.job.names_batches_after_itself = named_after_it
    file = definition.job.properties["file"]
    twins = [
        cloud.synapse.add_job("definition", "by_args", edits={"file": file, "args": ["--env", "test"]}).start(),
        cloud.synapse.add_job("definition", "by_conf", edits={"file": file, "conf": {"topic": "b"}}).start(),
    ]
    old = definition.job.start()
    cloud.inject("synapse.applications", faults.answer(403))
    definition.restart()
    assert [run.phase for run in (old, *twins)] == ["ended", "running", "running"]


def test_an_edited_definition_replaces_its_old_batch(definition):
    old = definition.job.start()
    definition.job.edits = {"file": "abfss://apps@acme.dfs.core.windows.net/v2.jar"}
    definition.restart()
    assert old.ended
    assert definition.job.starts[0].parameters["file"].endswith("v2.jar")


@pytest.mark.parametrize(
    ("status", "fault"),
    [(200, None), (202, faults.rewrite(dict.clear)), (202, faults.lose_reply())],
    ids=["200", "id-only-in-location", "lost"],
)
def test_a_spark_configuration_is_applied(cloud, rekindle, definition, status, fault):
    cloud.synapse.execute_status = status
    definition.job.spark_configuration = "tuned"
    definition.job.start()
    if fault:
        cloud.inject("synapse.execute", fault)
    output = rekindle.run("restart", "orders", expect=0).output
    assert definition.changes == ["cancel", "execute"]
    assert definition.job.starts[0].parameters["conf"]["spark.from.configuration"] == "tuned"
    assert ("Started run" in output) == (cloud.requests("synapse.execute")[0].status is not None)
    assert "is the one that the unanswered start made" not in output


def test_a_definition_that_cannot_be_started_as_configured_is_refused(cloud, rekindle, definition):
    definition.job.spark_configuration = "tuned"
    definition.job.start()
    cloud.synapse.pool("pool2")
    for options, said in [
        ({"pool": "pool2"}, "runs on pool pool1"),
        ({"definition": "typo"}, "does not exist"),
        ({"parameters": {"args": ["x"]}}, "takes no parameters"),
    ]:
        definition.configure(options)
        assert said in rekindle.run("check", expect=1).output


def test_bad_options_are_named(rekindle, stream):
    for options, said in [
        ({"pipeline": "orders"}, "exactly one of"),
        ({"pool": "a/b"}, "name of a Spark pool"),
        ({"parameters": ["x"]}, "must map names"),
        ({"parameters": {"arg": ["x"]}}, "cannot set `arg`"),
        ({"parameters": {"args": "--env prod"}}, "must be a list"),
    ]:
        stream.configure(options)
        assert said in rekindle.run("config", expect=2).output


def test_one_job_under_two_names_is_refused(rekindle, stream):
    twin = {"endpoint": stream.cloud.url + "/", "pool": "POOL1", "definition": "Orders"}
    jobs = {"a": {"synapse": stream.job.options, "checkpoint": "a"}, "b": {"synapse": twin, "checkpoint": "b"}}
    rekindle.configure(jobs)
    assert "the same job" in rekindle.run("config", expect=2).output
