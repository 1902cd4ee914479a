"""Several processes that share nothing but a journal on Azurite. Those that wait for a lease to run out take 20 s."""

import itertools
import json
import os
import signal
import socket
import threading

import pytest

from harness import Scenario, wait_until
from harness.local import LocalJob, alive, kill
from harness.relay import Relay
from standin import faults

pytestmark = pytest.mark.slow


@pytest.fixture
def container(azurite):
    return azurite.container()


@pytest.fixture
def relay(container, tmp_path):
    with Relay(container, tmp_path) as relay:
        yield relay


def configure(rekindle, storage, jobs, poll="500ms", **defaults):
    notify = [{"webhook": rekindle.cloud.webhook.url, "wait": "0s"}]
    rekindle.configure(jobs, journal=f"{storage.url}/prod", notify=notify, defaults={"poll": poll, **defaults})


def two_replicas(rekindle, orders):
    replicas = [rekindle.watch(), rekindle.watch()]
    rekindle.wait_for_state("running")
    wait_until(lambda: rekindle.status()["facts"].get("checkpoint.committed_at"))
    assert not list(rekindle.state_dir.iterdir())
    return replicas


def events(rekindle, name):
    return [event for event in rekindle.history() if event["event"] == name]


def head_of(container):
    return container.download_blob("prod/head").readall()


def test_the_journals_own_tests_pass_in_blob(rekindle, container):
    rekindle.binary = rekindle.binary.parent / "tests/unit/test_journal"
    rekindle.run(container.url, expect=0, timeout=300)
    folders = [blob.name.partition("/parts/")[0] for blob in container.list_blobs() if "/parts/" in blob.name]
    assert 0 < max(map(folders.count, folders)) < 10, "A snapshot takes the place of the 64 parts before it"


@pytest.mark.parametrize(("fate", "route"), [("killed", "databricks.run_now"), ("frozen", "databricks.cancel")])
def test_a_restart_is_finished_by_the_other_replica(cloud, rekindle, container, orders, fate, route):
    """The first has sent its request, and hears no answer. A frozen one is thawed once the other has started a run."""
    orders.settings["max_age"] = "5m"
    configure(rekindle, container, {"orders": orders.settings})
    reached, answer = threading.Event(), threading.Event()
    cloud.inject(route, faults.after(lambda: (reached.set(), cloud.wait(answer))), times=1)
    first = rekindle.watch()
    wait_until(reached.is_set)
    first.signal(signal.SIGKILL if fate == "killed" else signal.SIGSTOP)
    answer.set()

    second = rekindle.watch()
    second.wait_for("Recovered")
    if fate == "frozen":
        first.signal(signal.SIGCONT)
        first.wait_for("could not be renewed in time")
        orders.wait_for_polls(6)
    rekindle.wait_for_state("running", run=orders.job.starts[0])
    assert len(orders.job.starts) == 1
    assert len(cloud.requests("databricks.cancel")) == 1
    assert len(events(rekindle, "recovered")) == 1


def test_a_replica_whose_loop_is_stuck_loses_its_lock(cloud, rekindle, container, orders):
    """The loop writes the log, so a full pipe that nobody reads holds it up. The process's other threads run on."""
    orders.settings["max_age"] = "5m"
    configure(rekindle, container, {"orders": orders.settings})
    reader, writer = os.pipe()
    stuck = threading.Event()

    def fill_the_pipe():
        with open(os.open(f"/proc/self/fd/{writer}", os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as filler:
            while filler.write(b"\n"):
                pass
        stuck.set()

    cloud.inject("databricks.cancel", faults.after(fill_the_pipe), times=1)
    rekindle.spawn("watch", stderr=writer)
    with open(reader), open(writer, "w"):
        wait_until(stuck.is_set)
        rekindle.watch().wait_for("Recovered")
        assert len(orders.job.starts) == 1


def test_a_replica_that_is_frozen_just_before_its_start_never_sends_it(cloud, rekindle, container, relay, orders):
    configure(rekindle, relay, {"orders": orders.settings})
    first = rekindle.watch()
    rekindle.wait_for_state("running")
    frozen = threading.Event()

    def freeze_at_the_intent(method, name, status):
        if (name, status) == ("head", 201) and not frozen.is_set() and b'"start.key"' in head_of(container):
            first.signal(signal.SIGSTOP)
            frozen.set()

    relay.loses_reply = freeze_at_the_intent
    orders.run.fail()
    wait_until(frozen.is_set)
    # The other's start is held up, so that the platform shows no run, and only the lease can stop the first.
    answer = threading.Event()
    cloud.inject("databricks.run_now", faults.delay(answer), times=1)
    second = rekindle.watch()
    wait_until(lambda: cloud.requests("databricks.run_now"))
    first.signal(signal.SIGCONT)
    orders.wait_for_polls(6)
    answer.set()
    second.wait_for("Started run")
    # The key would hide a second start, so the requests are counted.
    assert len(cloud.requests("databricks.run_now")) == 1
    first.wait_for("could not be renewed in time")
    rekindle.wait_for_state("running", run=orders.job.starts[0])


def test_a_live_holder_keeps_its_lease_and_a_laptops_pause_waits_for_it(cloud, rekindle, relay, orders):
    configure(rekindle, relay, {"orders": orders.settings})
    answer = threading.Event()
    cloud.inject("databricks.cancel", faults.delay(answer), times=1)
    restart = rekindle.spawn("restart", "orders", "--no-wait")
    wait_until(lambda: cloud.requests("databricks.cancel"))
    pause = rekindle.spawn("pause", "orders").wait_for("A restart is in flight")
    # Six renewals span more than a lease.
    wait_until(lambda: relay.log.count(("PUT", "orders.lock?comp=lease", 200)) >= 6)
    assert pause.code is None
    answer.set()
    assert (restart.wait().code, pause.wait().code) == (0, 0)
    assert len(orders.job.starts) == 1
    assert rekindle.status()["state"] == "paused"


def test_every_command_works_from_a_laptop_and_leaves_no_lease(rekindle, container, orders):
    configure(rekindle, container, {"orders": orders.settings})
    assert "has never seen" in rekindle.run("pause", "orders", expect=1).stderr
    rekindle.run("restart", "orders", "--dry-run", expect=0)
    assert rekindle.status()["state"] == "unseen"
    assert not list(container.list_blobs())

    for command in ("restart", "check", "pause", "resume", "stop"):
        rekindle.run(command, "orders", expect=0)
        assert {blob.lease.state for blob in container.list_blobs()} == {"available"}, command
    assert {"started", "paused", "resumed"} <= {event["event"] for event in rekindle.history()}
    assert rekindle.status()["state"] == "paused"
    assert not orders.job.live


def test_an_alert_is_sent_by_one_replica(cloud, rekindle, container, orders):
    orders.settings["checkpoint"]["poll"] = "500ms"
    configure(rekindle, container, {"orders": orders.settings})
    replicas = two_replicas(rekindle, orders)

    def told(count):
        wait_until(lambda: len(cloud.webhook.messages) >= count, f"message number {count}")
        orders.wait_for_polls(14)
        assert len(cloud.webhook.messages) == len(rekindle.history()) - quiet == count

    # A detector's, which each replica raises by itself; then its end; then one that comes with the job's record.
    quiet = len(rekindle.history())
    orders.checkpoint.lose()
    told(1)
    words = rekindle.alerts()[0]["text"][:30]
    for replica in replicas:
        replica.wait_for(words)
    orders.checkpoint.restore()
    told(2)
    orders.run.cancel()
    wait_until(lambda: len(cloud.webhook.messages) >= 3)
    for replica in replicas:
        replica.stop()
    assert len(cloud.webhook.messages) == 3
    assert len(events(rekindle, "down")) == 1


def test_without_storage_no_replica_acts_and_each_says_so(rekindle, relay, orders):
    configure(rekindle, relay, {"orders": orders.settings})
    replicas = two_replicas(rekindle, orders)
    relay.down = True
    for replica in replicas:
        replica.wait_for(f"Nothing is started or stopped, and alerts wait, because the journal {relay.url}/prod")
    orders.run.fail()
    for replica in replicas:
        replica.wait_for("Nothing is started or stopped, because the journal")
    assert "cannot be used" in rekindle.run("restart", "orders", expect=3).stderr
    orders.assert_untouched()

    relay.down = False
    rekindle.wait_for_state("running", run=orders.wait_for_start())
    for replica in replicas:
        replica.wait_for("The journal answers again")
    assert len(orders.job.starts) == 1


def test_a_write_whose_reply_is_lost_is_made_once(rekindle, relay, orders):
    configure(rekindle, relay, {"orders": orders.settings})
    turns = itertools.cycle([True, False])
    relay.loses_reply = lambda method, name, status: status == 201 and (name == "head" or next(turns))
    rekindle.run("restart", "orders", expect=0)
    assert ("PUT", "head", 412) in relay.log
    texts = [event["text"] for event in rekindle.history()]
    assert len(set(texts)) == len(texts)
    assert len(orders.job.starts) == 1


def test_a_poll_of_healthy_jobs_costs_one_read_with_no_body(cloud, rekindle, relay):
    jobs = {f"job{number}": Scenario(cloud, f"job{number}").start() for number in range(3)}
    configure(rekindle, relay, {name: job.settings for name, job in jobs.items()})
    rekindle.watch()

    def ten_polls_are_cheap():
        lists, begin = len(cloud.requests("databricks")), len(relay.log)
        jobs["job0"].wait_for_polls(10)
        made = relay.log[begin:]
        return set(made) == {("GET", "head", 304)} and len(made) <= len(cloud.requests("databricks")) - lists + 1

    wait_until(ten_polls_are_cheap)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda head: head.replace(b'"format":1', b'"format":99'), "has format 99"),
        (lambda head: b"<html>someone's page</html>", "is not part of a journal"),
        (lambda head: head.replace(b'"journal":"', b'"journal":"another'), "deleted, replaced or rolled back"),
    ],
    ids=["newer", "foreign", "replaced"],
)
def test_a_journal_that_is_not_ours_to_write_is_refused_and_left_as_it_is(rekindle, container, orders, change, words):
    configure(rekindle, container, {"orders": orders.settings})
    replica = rekindle.watch()
    wait_until(lambda: rekindle.status()["facts"].get("checkpoint.committed_at") and rekindle.status()["run"])
    head = change(head_of(container))
    container.upload_blob("prod/head", head, overwrite=True)
    orders.run.fail()
    replica.wait_for(words).wait_for("Nothing is started or stopped, because").stop()
    if "replaced" not in words:
        assert words in rekindle.run("restart", "orders", expect=3).stderr
    assert head_of(container) == head
    orders.assert_untouched()


def test_a_local_job_stays_with_its_own_host(cloud, rekindle, container):
    job = LocalJob(rekindle.folder)
    other = Scenario(cloud, "clicks").start()
    local = {"local": {"command": ["./job.sh"]}, "checkpoint": "checkpoint"}
    configure(rekindle, container, {"orders": local, "clicks": other.settings}, poll="100ms")
    rekindle.run("restart", "orders", "--no-wait", expect=0)
    kill(job.wait_for_start())
    # From here on this host is the other one.
    here, head = socket.gethostname(), head_of(container).decode()
    assert f'"host":"{here}"' in head
    head = head.replace(f'"host":"{here}"', '"host":"edge7"').replace(f"@{here}", "@edge7")
    container.upload_blob("prod/head", head, overwrite=True)
    history = rekindle.history()
    job.checkpoint.lose()

    replica = rekindle.watch().wait_for("The job runs on the host edge7")
    other.wait_for_polls(20)
    assert "--skip run" in rekindle.run("restart", "orders", expect=1).stdout
    rekindle.run("restart", "orders", "--if-needed", expect=0)
    assert (rekindle.history(), len(job.starts), cloud.webhook.messages) == (history, 1, [])

    job.checkpoint.restore()
    rekindle.run("restart", "orders", "--no-wait", "--skip", "run", expect=0)
    kill(job.wait_for_start(2))
    assert alive(job.wait_for_start(3))
    assert replica.code is None
    job.assert_one_writer()


def test_the_url_is_taken_as_people_write_it_or_explained(rekindle, azurite, container, orders):
    def with_journal(url, *command, **options):
        rekindle.configure({"orders": orders.settings}, journal=url)
        return rekindle.run(*command, **options)

    for url in ("https://ACME.blob.core.windows.net/state/prod/", "abfss://state@acme.dfs.core.windows.net/prod"):
        answer = with_journal(url, "config", "--json", expect=0).json
        assert answer["journal"] == "https://acme.blob.core.windows.net/state/prod"
    for url, words in [
        ("/var/lib/rekindle", "set state_dir"),
        ("https://acme.blob.core.windows.net", "does not name a container"),
        ("https://acme.blob.core.windows.net/state?sig=sesame", "takes no query"),
        ("abfss://Work@onelake.dfs.fabric.microsoft.com/lake.Lakehouse/Files/j", "not the Blob endpoint"),
    ]:
        error = with_journal(url, "config", expect=2).stderr
        assert words in error
        assert "sesame" not in error
    assert "no container named 'nope'" in with_journal(f"{azurite.url}/nope", "status", expect=3).stderr

    variables = {"AZURE_STORAGE_ACCOUNT": azurite.account, "AZURE_STORAGE_SAS_TOKEN": azurite.sas(container, "r")}
    assert "sp=rwd" in with_journal(container.url, "restart", "orders", env=variables, expect=3).stdout
    orders.assert_untouched()
    variables["AZURE_STORAGE_SAS_TOKEN"] = azurite.sas(container, "rwd")
    with_journal(f"{container.url}/é 1", "restart", "orders", "--no-wait", env=variables, expect=0)
    variables = {"AZURE_STORAGE_ACCOUNT": azurite.account, "AZURE_STORAGE_KEY": azurite.key}
    rekindle.run("pause", "orders", env=variables, expect=0)
    assert json.loads(container.download_blob("é 1/head").readall().splitlines()[0])["format"] == 1
