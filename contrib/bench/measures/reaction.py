"""From a Databricks run's failure to the start request, beside Airflow. rekindle checks checkpoint and certificate."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bench.kit import Bench, Row, milliseconds
from bench.peers import airflow
from harness import Scenario, wait_until
from harness.environment import clean_environment
from standin import Cloud
from standin.wire import Reply, Request

FAILURES = 9
ADDED = 0.05
POLL = 10  # rekindle's default
PHASES = (1 / 6, 3 / 6, 5 / 6)  # of the time between two polls: evenly spread, as few random ones would not be
FETCH_FAILED = "org.apache.spark.shuffle.FetchFailedException: Failed to connect"


def longest_chain(spans: list[tuple[float, float]]) -> int:
    """The most requests of which each was sent after the one before it was answered."""
    length, free_at = 0, 0.0
    for sent, answered in sorted(spans, key=lambda span: span[1]):
        if sent >= free_at:
            length, free_at = length + 1, answered
    return length


class Recorder:
    """Adds latency to every request, and notes when each was sent and answered."""

    def __init__(self, cloud: Cloud) -> None:
        self.latency = 0.0
        self.seen: list[tuple[str, float, float]] = []
        cloud.inject("*", self.record)

    def record(self, request: Request, proceed: Callable[[], Reply]) -> Reply:
        sent = time.perf_counter()
        time.sleep(self.latency)
        reply = proceed()
        self.seen.append((request.route, sent, time.perf_counter()))
        return reply

    def wait_for(self, route: str) -> tuple[float, float]:
        return wait_until(lambda: [span for name, *span in self.seen if name == f"databricks.{route}"], timeout=180)[0]

    def fail(self, orders: Scenario) -> tuple[float, float, float]:
        """When the run failed, when a reply showed that, and when the start was sent."""
        self.seen.clear()
        failed = time.perf_counter()
        orders.job.live[0].fail(FETCH_FAILED)
        started, _ = self.wait_for("run_now")
        return failed, self.wait_for("get_run")[1], started


@contextmanager
def stage(bench: Bench, name: str) -> Iterator[tuple[Bench, Scenario, Recorder]]:
    with Cloud(bench.folder / name / "cloud") as cloud:
        cloud.adls.page_size, cloud.databricks.page_size = 5000, 25  # as the real services have
        yield Bench(bench.binary, bench.folder / name), Scenario(cloud), Recorder(cloud)


@contextmanager
def watching(bench: Bench, orders: Scenario, **defaults: str) -> Iterator[None]:
    defaults |= {"healthy_after": "1ms", "max_backoff": "1ms"}
    bench.configure({"orders": orders.start().settings}, azure={"graph_url": orders.cloud.url}, defaults=defaults)
    with bench.background(bench.command("watch"), clean_environment(orders.cloud, bench.folder, bench.folder)):
        yield


def react(bench: Bench, orders: Scenario, recorder: Recorder) -> tuple[list[float], int]:
    times, chains = [], []
    for _ in range(FAILURES):
        wait_until(lambda: bench.state("orders") == "running")
        time.sleep(2.5)  # long enough to count as healthy, and for shared answers to go stale
        _, known, started = recorder.fail(orders)
        times.append(started - known)
        chains.append(longest_chain([(sent, end) for _, sent, end in recorder.seen if known <= sent <= started]))
        wait_until(lambda: bench.state("orders") != "running" or orders.job.live[0].batches)
    return times, round(statistics.median(chains))


def between_polls(
    orders: Scenario, recorder: Recorder, poll: int, next_poll: Callable[[], object]
) -> tuple[list[float], list[float]]:
    """The times to the start: from each failure, and from the reply that showed it."""
    times = []
    for phase in PHASES:
        next_poll()
        time.sleep(phase * poll)
        orders.cloud.databricks.may_run = phase != PHASES[-1]  # so that Airflow's last try ends
        times.append(recorder.fail(orders))
        recorder.seen[:] = [entry for entry in recorder.seen if entry[1] > times[-1][2]]
    return [started - failed for failed, _, started in times], [started - known for _, known, started in times]


def at_default_poll(bench: Bench, orders: Scenario, recorder: Recorder) -> tuple[list[float], list[float]]:
    def next_poll() -> None:
        wait_until(lambda: bench.state("orders") == "running" and orders.job.live[0].batches)
        recorder.seen.clear()
        recorder.wait_for("list_runs")

    with watching(bench, orders):
        return between_polls(orders, recorder, POLL, next_poll)


def under_airflow(bench: Bench, orders: Scenario, recorder: Recorder) -> tuple[list[float], list[float]]:
    with airflow.running(bench, orders.cloud, orders.job.id, retries=len(PHASES)):
        return between_polls(orders, recorder, airflow.POLL, lambda: recorder.wait_for("get_run"))


def measure(bench: Bench) -> Iterator[Row]:
    with stage(bench, "quick") as (own, orders, recorder), watching(own, orders, poll="500ms"):
        near, _ = react(own, orders, recorder)
        recorder.latency = ADDED
        far, trips = react(own, orders, recorder)
    yield Row("Cloud failure seen, to start request sent", milliseconds(near), target="200 ms")
    yield Row(
        "The same with 50 ms added to each request",
        f"{milliseconds(far)}, {trips} round trips with the start",
        target="8 round trips",
    )

    with stage(bench, "default") as parts:
        ours = at_default_poll(*parts)
    with stage(bench, "airflow") as parts:
        theirs = under_airflow(*parts)
    for since, our_times, their_times in zip(("failure", "failure seen"), ours, theirs, strict=True):
        title = f"At the default polls: {since}, to start request sent (median of {len(PHASES)})"
        yield Row(title, milliseconds(our_times), f"Airflow {milliseconds(their_times)}")
