"""The review of a job's settings, which `check` makes unasked."""

import os
import time

import pytest

from harness import Scenario
from harness.advice import check_of, checks_of, local_job
from harness.fabric import FabricStream
from harness.synapse import SynapseStream
from standin import faults

slow = pytest.mark.slow
BEAT, TIMEOUT = "spark.executor.heartbeatInterval", "spark.network.timeout"
CASES = {
    f"{BEAT}=60s": "(1m) is too near spark.network.timeout (2m)",
    f"{BEAT}=60s {TIMEOUT}=800s": None,
    f"{BEAT}=2min {TIMEOUT}=300": "(2m) is too near spark.network.timeout (5m)",
    f"{BEAT}=10000": None,
    f"{BEAT}=soon {TIMEOUT}=": None,
    "spark.memory.overhead=2g": "Did you mean spark.executor.memoryOverhead?",
    "spark.executor.memoryoverhead=2g": "Did you mean spark.executor.memoryOverhead?",
    "spark.executor.memory.overhead=2g": "Did you mean spark.executor.memoryOverhead?",
    "spark.sql.shuffle.partition=8": "Did you mean spark.sql.shuffle.partitions?",
    "spark.exectuor.cores=2": "Did you mean spark.executor.cores?",
    "spark.executor.memoryOverheadFactor=0.2 spark.executor.memory=1g spark.acme.topic=a spark.driver.port=1": None,
}


def warnings(rekindle):
    return " ".join(check_of(rekindle, "settings")["warnings"])


def test_heartbeats_and_spelling(cloud, rekindle):
    jobs = {
        f"j{n}": local_job(cloud.adls.checkpoint(f"j{n}"), *(w for each in case.split() for w in ("--conf", each)))
        for n, case in enumerate(CASES)
    }
    rekindle.configure(jobs)
    for (case, words), check in zip(CASES.items(), checks_of(rekindle, "settings").values(), strict=True):
        assert [words in each for each in check["warnings"]] == ([True] if words else []), case


@slow
def test_spot_machines_and_concurrent_runs(cloud, rekindle):
    risky, sound = Scenario(cloud, "risky", settings={"max_concurrent_runs": 3}), Scenario(cloud, "sound")
    for job, azure in (
        (risky, {"availability": "SPOT_AZURE"}),
        (sound, {"availability": "SPOT_WITH_FALLBACK_AZURE", "first_on_demand": 1}),
    ):
        job.job.settings["job_clusters"][0]["new_cluster"]["azure_attributes"] = azure
    rekindle.configure({"risky": risky.start().settings, "sound": sound.start().settings})
    checks = checks_of(rekindle, "settings")
    driver, fallback, runs = checks["risky"]["warnings"]
    assert ("first_on_demand" in driver, "no fallback" in fallback, "3 concurrent runs" in runs) == (True,) * 3
    assert checks["sound"]["warnings"] == []


@slow
def test_fabrics_overhead_under_python(cloud, rekindle):
    def launched_with(properties):
        reply = faults.answer(200, {"sparkProperties": [list(each) for each in properties.items()]})
        cloud.inject("fabric.spark_environment", reply, times=1)
        return warnings(rekindle)

    FabricStream(cloud, rekindle)
    python = {"spark.yarn.isPython": "true", "spark.executor.failuresValidityInterval": "1h"}
    assert "384 MB" in launched_with(python | {"spark.executor.memoryOverhead": "384"})
    assert not launched_with(python | {"spark.executor.memoryOverhead": "4g"})
    assert "384 MB" not in warnings(rekindle)
    cloud.inject("fabric.spark_environment", faults.html())
    assert not warnings(rekindle)


@slow
def test_failures_that_add_up_on_synapse(cloud, rekindle):
    stream = SynapseStream(cloud, rekindle, "batch")
    stream.job.start()
    assert "no failure validity interval" in warnings(rekindle)
    stream.configure({"parameters": {"conf": {"spark.yarn.executor.failuresValidityInterval": "1h"}}})
    assert not warnings(rekindle)


@pytest.mark.parametrize(("minutes", "warned"), [(40, False), (50, True)])
def test_a_batch_near_a_tokens_hour_is_seen_by_the_first_check(cloud, rekindle, minutes, warned):
    checkpoint, now = cloud.adls.checkpoint("edge"), int(time.time())
    for log in ("offsets", "commits"):
        for file in (checkpoint.path / log).iterdir():
            at = now if (log, file.name) == ("commits", "2") else now - 60 * minutes
            os.utime(file, (at, at))
    rekindle.configure({"edge": local_job(checkpoint)})
    assert ("Batch 2 took 50m" in warnings(rekindle)) == warned == bool(warnings(rekindle))


@pytest.mark.parametrize(("run_minutes", "warned"), [(5, False), (60, True)])
def test_an_outage_is_not_taken_for_a_long_batch(cloud, rekindle, run_minutes, warned):
    orders = Scenario(cloud, flowing=False)
    orders.job.start(ago=60 * run_minutes)
    planned_at = time.time() - 60 * 50
    os.utime(orders.checkpoint.path / "offsets/2", (planned_at, planned_at))
    rekindle.configure({"orders": orders.settings})
    assert ("Batch 2 took" in warnings(rekindle)) == warned


def test_it_can_be_turned_off(cloud, rekindle):
    jobs = {name: local_job(cloud.adls.checkpoint(name)) for name in ("off", "on")}
    jobs["on"]["settings"] = True
    rekindle.configure(jobs, defaults={"settings": False})
    assert list(checks_of(rekindle, "settings")) == ["on"]
