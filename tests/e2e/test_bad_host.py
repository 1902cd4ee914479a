"""A full or read-only disk, a damaged journal, a stuck resolver and a dead endpoint."""

import errno
import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness import Scenario, wait_until
from harness.local import LocalJob
from standin import Cloud, faults

pytestmark = pytest.mark.slow


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "bad_host.so"
    source = Path(__file__).with_name("bad_host.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


class Host:
    def __init__(self, rekindle, shim):
        self.switch, self.lookups = rekindle.folder / "switch", rekindle.folder / "lookups"
        rekindle.env |= {"LD_PRELOAD": shim, "BAD_DISK": rekindle.state_dir, "BAD_DISK_SWITCH": self.switch}
        rekindle.env["STUCK_LOOKUPS"] = self.lookups
        rekindle.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"

    def break_disk(self, number):
        self.switch.symlink_to(str(number))

    def mend_disk(self):
        self.switch.unlink()


@pytest.fixture
def host(rekindle, shim):
    return Host(rekindle, shim)


each_fault = pytest.mark.parametrize(
    ("fault", "words"), [(errno.ENOSPC, "no space left"), (errno.EROFS, "read-only")], ids=["full", "read-only"]
)


@each_fault
def test_on_a_bad_disk_a_restart_stops_nothing_and_says_why(rekindle, orders, host, fault, words):
    rekindle.run("restart", "orders", expect=0)
    history, live = rekindle.history(), orders.job.live
    host.break_disk(fault)
    for command in ("restart", "stop", "pause"):
        said = rekindle.run(command, "orders", expect=3).stderr
        assert words in said.lower()
        assert str(rekindle.state_dir) in said
    assert (orders.job.live, live[0].phase) == (live, "running")
    host.mend_disk()
    assert rekindle.history() == history


@each_fault
def test_a_watcher_starts_nothing_tells_someone_and_goes_on_once_it_can(cloud, rekindle, orders, host, fault, words):
    rekindle.configure({"orders": orders.settings}, notify=[{"webhook": cloud.webhook.url, "wait": "0s"}])
    watch = rekindle.watch().wait_for("is live: watching it")
    host.break_disk(fault)
    orders.run.fail()
    watch.wait_for("Nothing is started or stopped")
    wait_until(lambda: words in json.dumps(cloud.webhook.messages).lower(), "an alert")
    orders.wait_for_polls()
    orders.assert_untouched()
    (alarm,) = cloud.webhook.messages
    host.mend_disk()
    watch.wait_for("ecovered")
    assert len(orders.job.starts) == 1
    wait_until(
        lambda: [each for each in cloud.webhook.messages if each["resolves"] and each["key"] == alarm["key"]],
        "the end of the alert",
    )


def test_a_disk_that_fills_in_mid_restart_makes_no_second_run(cloud, rekindle, orders, host):
    cloud.inject("databricks.run_now", faults.after(lambda: host.break_disk(errno.ENOSPC)), times=1)
    watch = rekindle.watch().wait_for("is live: watching it")
    orders.run.fail()
    watch.wait_for("Nothing is started or stopped")
    orders.wait_for_polls()
    host.mend_disk()
    watch.wait_for("ecovered")
    assert len(orders.job.starts) == 1


def test_on_a_full_disk_no_local_command_runs(rekindle, host):
    job = LocalJob(rekindle.folder)
    rekindle.configure({"orders": {"local": [job.script], "checkpoint": job.checkpoint.path}})
    host.break_disk(errno.ENOSPC)
    assert "No space left" in rekindle.run("restart", "orders", expect=3).stderr
    assert not job.starts
    host.mend_disk()
    rekindle.run("restart", "orders", "--no-wait", expect=0)
    job.wait_for_start()


def change(statement):
    def damage(journal):
        with closing(sqlite3.connect(journal, isolation_level=None)) as database:
            database.execute(statement)

    return damage


def rewrite(edit):
    return lambda journal: journal.write_bytes(edit(journal.read_bytes()))


DAMAGE = {
    "header": rewrite(lambda data: b"?" * 100 + data[100:]),
    "pages": rewrite(lambda data: data[:4096] + b"?" * (len(data) - 4096)),
    "cut": rewrite(lambda data: data[:6000]),
    "emptied": rewrite(lambda data: b""),
    "zeroed": rewrite(lambda data: bytes(len(data))),
    "record": change("UPDATE jobs SET record = substr(record, 1, 20)"),
    "table": change("DROP TABLE memory"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_journal_starts_nothing_and_is_left_as_it_is(rekindle, orders, damage):
    rekindle.run("restart", "orders", "--no-wait", expect=0)
    journal = rekindle.state_dir / "journal.db"
    change("PRAGMA wal_checkpoint(TRUNCATE)")(journal)
    damage(journal)
    before = journal.read_bytes()
    orders.job.runs[-1].fail()
    for command in (["restart", "orders", "--no-wait"], ["watch"], ["status"]):
        said = rekindle.run(*command, expect=3, timeout=20).stderr
        assert f"{journal} is damaged" in said
        assert "move it away" in said
    assert len(orders.job.starts) == 1
    assert journal.read_bytes() == before

    journal.rename(rekindle.folder / "damaged.db")
    rekindle.run("restart", "orders", "--no-wait", expect=0)


def restart_beside(rekindle, orders, others, until):
    rekindle.configure({**others, "orders": orders.settings})
    watch = rekindle.watch().wait_for("is live: watching it")
    wait_until(until, "the others to be stuck, and orders not")
    orders.run.fail()
    watch.wait_for("ecovered")
    assert watch.stop().code == 0


def jobs_on(hosts):
    return {
        f"other{number}": {
            "databricks": {"host": host, "job_id": number + 1},
            "checkpoint": f"abfss://c@{host}/{number}",
        }
        for number, host in enumerate(hosts)
    }


def test_a_stuck_lookup_holds_up_neither_another_job_nor_the_exit(cloud, rekindle, orders, host):
    rekindle.env |= {"NO_PROXY": "*"}
    others = jobs_on([f"stuck{number % 4}.invalid" for number in range(40)])
    restart_beside(
        rekindle, orders, others, lambda: host.lookups.exists() and len(set(host.lookups.read_text().split())) == 4
    )


def test_a_dead_endpoint_holds_up_no_job_on_another(cloud, rekindle, orders, tmp_path):
    with Cloud(tmp_path / "dead") as dead:
        dead.inject("*", faults.hang())

        def polled_often_during_one_hung_request():
            return dead.log and sum(poll.time > dead.log[-1].time for poll in cloud.requests("databricks")) >= 10

        restart_beside(rekindle, orders, jobs_on([dead.host] * 40), polled_often_during_one_hung_request)


def test_a_dead_storage_account_holds_up_no_checkpoint_on_another(cloud, rekindle, orders, tmp_path):
    with Cloud(tmp_path / "dead") as dead:
        dead.inject("*", faults.hang())
        others = {f"other{number}": Scenario(cloud, f"other{number}").start().settings for number in range(12)}
        for name, settings in others.items():
            settings["checkpoint"] = f"abfss://c@{dead.host}/{name}"
        orders.settings["checkpoint"] = {"url": orders.checkpoint.url, "poll": "100ms"}
        rekindle.configure({**others, "orders": orders.settings})
        rekindle.watch()

        def listed_often_during_one_hung_request():
            return len(dead.log) >= 16 and sum(one.time > dead.log[-1].time for one in cloud.requests("adls")) >= 20

        wait_until(listed_often_during_one_hung_request)
