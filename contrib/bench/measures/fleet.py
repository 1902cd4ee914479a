"""Many Databricks jobs with checkpoints on ADLS, at the default polls."""

import http.client
import os
import re
import signal
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench.kit import Bench, Row, milliseconds
from harness import usage, wait_until
from standin import pki
from standin.fleet import Fleet

POLL = 10


@contextmanager
def watching(
    bench: Bench, name: str, jobs: int, workspaces: int, latency: float = 0, **top_level: object
) -> Iterator[tuple[Bench, Fleet, int]]:
    own = Bench(bench.binary, bench.folder / name)
    own.folder.mkdir()
    with Fleet(own.folder, jobs, workspaces, age=0) as fleet:
        fleet.latency = latency
        own.configure(fleet.settings, notify=[{"webhook": fleet.webhook}], **top_level)
        with own.background(own.command("watch"), fleet.env) as pid:
            wait_until(lambda: fleet.requests["storage.read"] >= jobs, timeout=600)
            time.sleep(POLL)
            yield own, fleet, pid


def reaction_times(fleet: Fleet, failures: int) -> list[float]:
    """From the question about the failed run to its successor's start, for one job at a time."""
    times = []
    for job in fleet.jobs[:: len(fleet.jobs) // failures][:failures]:
        job.fail()
        wait_until(lambda job=job: job.starts)
        times.append(job.started_at - job.failure_seen_at)
    return times


def loop_delays(bench: Bench, seconds: int) -> list[float]:
    """/healthz is answered by way of the loop, so its time is an upper bound on how long the loop was busy."""
    port = int(re.search(r"status page is at http://127.0.0.1:(\d+)", (bench.folder / "rekindle.log").read_text())[1])
    connection, delays, end = http.client.HTTPConnection("127.0.0.1", port), [], time.monotonic() + seconds
    while time.monotonic() < end:
        began = time.perf_counter()
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        delays.append(time.perf_counter() - began)
        time.sleep(0.02)
    return delays


def while_watching(bench: Bench, pid: int, seconds: int) -> str:
    before, delays = usage.cpu_seconds(pid), loop_delays(bench, seconds)
    cores, usual = (usage.cpu_seconds(pid) - before) / seconds, statistics.quantiles(delays, n=100)[98]
    return (
        f"{usage.megabytes(pid):.0f} MB, {cores:.2f} of a core; "
        f"loop delay {milliseconds(delays)}, 99% under {usual * 1000:.1f}"
    )


def five_hundred(bench: Bench) -> Iterator[Row]:
    with watching(bench, "500", 500, 1) as (_, fleet, pid):
        before = fleet.requests["runs/list"] + fleet.requests["runs/get"]
        time.sleep(3 * POLL)
        requests = (fleet.requests["runs/list"] + fleet.requests["runs/get"] - before) / 3
        result = f"{requests:.0f} platform requests a poll, {usage.megabytes(pid):.0f} MB"
    yield Row("500 healthy jobs in one workspace", result, "a request for each job", "21 requests, 30 MB")


def ten_thousand(bench: Bench) -> Iterator[Row]:
    with watching(bench, "few", 20, 20) as (_, fleet, _):
        alone = reaction_times(fleet, 5)
    with watching(bench, "10000", 10_000, 20, listen=0) as (own, fleet, pid):
        target = "100 MB, half a core, a few ms"
        yield Row("10,000 jobs over 20 workspaces", while_watching(own, pid, 60), target=target)
        yield Row(
            "One failure among them", milliseconds(reaction_times(fleet, 5)), f"alone {milliseconds(alone)}", "as alone"
        )

        failing, began = [job for job in fleet.jobs if not job.starts][::9][:1000], time.perf_counter()
        for job in failing:
            job.fail()
        wait_until(lambda: all(job.starts for job in failing), timeout=600)
        took = time.perf_counter() - began
        time.sleep(POLL)
        twice = fleet.doubled + sum(job.starts > 1 for job in failing)
        result = f"all restarted in {took:.0f} s, the poll included; {twice} twice, {fleet.throttled} throttled"
        yield Row("1,000 of them fail at once", result, target="none twice, none starved")

        os.kill(pid, signal.SIGHUP)
        yield Row("The minute after a reload", while_watching(own, pid, 60))


def one_certificate(bench: Bench) -> Iterator[Row]:
    """The services take 30 ms to answer. Every job warns that the certificate ends, and then awaits its turn."""
    file = bench.folder / "certificate.pem"
    file.write_bytes(pki.Certificate(ends_in=5 * pki.DAY).pem)
    certificate = {"url": str(file), "registration": "none", "poll": "1m", "propagation": "0s"}
    with watching(bench, "renewal", 10_000, 20, 0.03, listen=0, defaults={"certificate": certificate}) as watched:
        own, fleet, pid = watched
        result = f"{while_watching(own, pid, 60)}; {fleet.requests['message']} messages, {fleet.starts} restarts"
        yield Row("10,000 jobs on one certificate that ends soon", result)
        file.write_bytes(pki.Certificate().pem)
        wait_until(lambda: fleet.starts, timeout=300)
        yield Row("The minute after its renewal", f"{while_watching(own, pid, 60)}; {fleet.starts} restarts")


def measure(bench: Bench) -> Iterator[Row]:
    yield from five_hundred(bench)
    yield from ten_thousand(bench)
    yield from one_certificate(bench)
