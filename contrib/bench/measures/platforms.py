"""The commands at 10 and at 100 jobs on each other platform and store: cost must grow no faster than the work."""

import json
import multiprocessing
import os
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from bench.kit import Bench, Row
from harness import Checkpoint, usage, wait_until
from harness.azurite import Azurite
from harness.environment import clean_environment
from harness.relay import Relay
from harness.starting import databricks_page, fabric_page, studio_page
from standin import Cloud

POLL_FOR_EACH_JOB = 0.03  # seconds: slow enough for Synapse's rate limit
COLUMNS = (
    "for each job: `check`; a poll of `watch`; `restart --if-needed --all --dry-run`; `status`; `restart --all`. "
    "For one: `stop`; `diagnose --job`; `init`"
)


@dataclass(frozen=True)
class Job:
    action: dict[str, Any]
    page: str = ""  # for `init`


def synapse_batch(cloud: Cloud, name: str) -> Job:
    job = cloud.synapse.add_job("batch", name)
    batch = job.start(ago=600).livy.id
    page = studio_page(f"monitoring/sparkapplication/{name}", f"&livyId={batch}&sparkPoolName={job.pool.name}")
    return Job({"synapse": job.options}, page)


def synapse_pipeline(cloud: Cloud, name: str) -> Job:
    job = cloud.synapse.add_job("pipeline", name)
    job.start(ago=600)
    return Job({"synapse": job.options}, studio_page(f"authoring/orchestrate/pipeline/{name}"))


def fabric(cloud: Cloud, name: str) -> Job:
    item = cloud.fabric.add_item(name)
    item.start(ago=600)
    return Job({"fabric": item.options}, fabric_page(item, "sparkjobdefinitions"))


def databricks(cloud: Cloud, name: str) -> Job:
    job = cloud.databricks.add_job(name)
    job.start(ago=600)
    return Job({"databricks": job.options}, databricks_page(job))


def local(cloud: Cloud, name: str) -> Job:
    return Job({"local": ["sleep", "600"]})


def adls(cloud: Cloud, name: str) -> Checkpoint:
    return cloud.adls.checkpoint(name)


def blob(cloud: Cloud, name: str) -> Checkpoint:
    """A container each, since the stand-in walks a whole one for every listing."""
    return Checkpoint(cloud.adls.folder("stream", name), url=cloud.blob.url("stream", name))


def onelake(cloud: Cloud, name: str) -> Checkpoint:
    path = f"lake.Lakehouse/Files/{name}"
    url = f"abfss://checkpoints@onelake.dfs.localhost:{cloud.server.port}/{path}"
    return Checkpoint(cloud.adls.folder(path), url=url)


def volume(cloud: Cloud, name: str) -> Checkpoint:
    return cloud.files.checkpoint(f"/Volumes/main/streams/all/{name}")


def dbfs(cloud: Cloud, name: str) -> Checkpoint:
    return cloud.files.checkpoint(f"/streams/{name}")


def disk(cloud: Cloud, name: str) -> Checkpoint:
    return Checkpoint(cloud.folder / "disk" / name)


@dataclass(frozen=True)
class Kind:
    title: str
    platform: Callable[[Cloud, str], Job]
    store: Callable[[Cloud, str], Checkpoint]
    blob_journal: bool = False


KINDS = [
    Kind("Synapse batches, ADLS", synapse_batch, adls),
    Kind("Synapse pipelines, Blob", synapse_pipeline, blob),
    Kind("Fabric, OneLake", fabric, onelake),
    Kind("Databricks, volumes", databricks, volume),
    Kind("Databricks, DBFS", databricks, dbfs),
    Kind("Local, disk", local, disk),
    Kind("Databricks, ADLS, journal in Blob", databricks, adls, blob_journal=True),
]


def cell(cpu: float, requests: int, shared_by: int) -> str:
    return f"{cpu / shared_by * 1000:.1f} ms, {requests / shared_by:.1f}"


class Trial(ExitStack):
    """Live jobs of one kind, and what each command costs on them. Requests to the journal count too."""

    def __init__(self, bench: Bench, kind: Kind, count: int) -> None:
        super().__init__()
        self.bench = bench
        self.cloud = cloud = self.enter_context(Cloud(bench.folder / "cloud"))
        cloud.fabric.page_size = 100  # the stand-in's own is tiny, to test paging
        self.env = clean_environment(cloud, bench.folder, "/usr/bin")
        self.jobs = {f"job{n}": kind.platform(cloud, f"job{n}") for n in range(count)}
        self.checkpoints = {name: kind.store(cloud, name).url for name in self.jobs}
        self.logs, self.top_level = [cloud.log], {}
        if kind.blob_journal:
            azurite = self.enter_context(Azurite(bench.folder))
            relay = self.enter_context(Relay(azurite.container(), bench.folder))
            self.logs.append(relay.log)
            self.top_level["journal"] = f"{relay.url}/journal"
        self.configure()

    def configure(self, **polls: str) -> None:
        jobs = {
            name: job.action | polls | {"checkpoint": {"url": self.checkpoints[name], **polls}}
            for name, job in self.jobs.items()
        }
        self.bench.configure(jobs, **self.top_level)

    def requests(self) -> int:
        return sum(map(len, self.logs))

    def run(self, *words: str) -> str:
        done = subprocess.run(self.bench.command(*words), env=self.env, capture_output=True, text=True, timeout=600)
        if done.returncode:
            raise RuntimeError(f"rekindle {' '.join(words)} exited with {done.returncode}: {done.stderr[-2000:]}")
        return done.stdout

    def statuses(self) -> list[dict[str, Any]]:
        return json.loads(self.run("status", "--json"))["jobs"]

    def cost(self, *words: str, shared_by: int = 1) -> str:
        def cpu_seconds() -> float:
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        cpu, requests = cpu_seconds(), self.requests()
        self.run(*words)
        return cell(cpu_seconds() - cpu, self.requests() - requests, shared_by)

    def cost_of_a_poll(self) -> str:
        """Of the job and of its checkpoint."""
        period = POLL_FOR_EACH_JOB * len(self.jobs)
        polls = max(1, round(1.5 / period))
        self.configure(poll=f"{period * 1000:.0f}ms")
        with self.bench.background(self.bench.command("watch"), self.env) as pid:
            wait_until(lambda: all(job["state"] in ("running", "confirming") for job in self.statuses()))
            time.sleep(max(1, 1.5 * period))  # for the checks that follow adoption
            cpu, requests = usage.cpu_seconds(pid), self.requests()
            time.sleep(polls * period)
            cpu, requests = usage.cpu_seconds(pid) - cpu, self.requests() - requests
        self.configure()
        return cell(cpu, requests, polls * len(self.jobs))

    def start_local_jobs(self) -> None:
        for name in self.jobs:
            self.callback(self.run, "stop", name)
        self.run("restart", "--all", "--no-wait")

    def fail(self, name: str) -> None:
        if "local" in self.jobs[name].action:
            run = next(job["run"] for job in self.statuses() if job["name"] == name)
            os.kill(int(run.partition("-")[0]), signal.SIGKILL)
        else:
            next(job for job in self.cloud.jobs if job.name == name).runs[-1].fail()

    def cost_of_init(self, name: str) -> str:
        if not self.jobs[name].page:
            return "-"
        (self.bench.folder / "rekindle.yaml").unlink()
        answers = ["--endpoint", self.cloud.url, "--checkpoint", self.checkpoints[name], "--certificate", "none"]
        return self.cost("init", self.jobs[name].page, *answers)

    def costs(self) -> Iterator[str]:
        count = len(self.jobs)
        if "local" in self.jobs["job0"].action:
            self.start_local_jobs()
        yield self.cost("check", shared_by=count)
        yield self.cost_of_a_poll()
        yield self.cost("restart", "--if-needed", "--all", "--dry-run", shared_by=count)
        yield self.cost("status", shared_by=count)
        yield self.cost("restart", "--all", "--no-wait", shared_by=count)
        yield self.cost("stop", "job0")
        self.fail("job1")
        yield self.cost("diagnose", "--job", "job1")
        yield self.cost_of_init("job2")


def row_of(bench: Bench, kind: Kind, count: int) -> Row:
    with Trial(Bench(bench.binary, bench.folder / f"{KINDS.index(kind)}-{count}"), kind, count) as trial:
        return Row(f"{kind.title}: {count} jobs", "; ".join(trial.costs()))


def measure(bench: Bench) -> Iterator[Row]:
    yield Row("CPU and requests", COLUMNS)
    # Two at once, since most of the time goes in waiting on the platforms' rate limits.
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        rows = [pool.submit(row_of, bench, kind, count) for kind in KINDS for count in (10, 100)]
        yield from (row.result() for row in rows)
