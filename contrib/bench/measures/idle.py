"""What watching one healthy Databricks job costs, beside a poller on the vendor's Python SDK and bare libcurl."""

import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from bench.kit import Bench, Row
from harness import Scenario, usage, wait_until
from harness.environment import clean_environment
from standin import Cloud
from standin.fleet import Fleet

PEERS = Path(__file__).parent.parent / "peers"
SPACING_MS = 50
ROUNDS = 30
STARTS = 7


def memory_of(pid: int) -> str:
    return f"{usage.megabytes(pid):.1f} MB resident, {usage.megabytes(pid, 'Anonymous'):.1f} private"


def start_ms(bench: Bench, fleet: Fleet, command: Sequence[str], env: Mapping[str, str]) -> float:
    def time_to_first_request() -> float:
        fleet.trace, began = [], time.perf_counter()
        with bench.background(command, env):
            return wait_until(lambda: fleet.trace)[0][0] - began

    return statistics.median(time_to_first_request() for _ in range(STARTS)) * 1e3


def polls_in(fleet: Fleet, seconds: float) -> int:
    before = fleet.requests["runs/list"]
    time.sleep(seconds)
    return fleet.requests["runs/list"] - before


def poll_us(fleet: Fleet, pid: int) -> float:
    """Lets a stopped poller run for a second."""
    os.kill(pid, signal.SIGCONT)
    time.sleep(0.2)
    before, polls = usage.cpu_seconds(pid), polls_in(fleet, 1)
    used = usage.cpu_seconds(pid) - before
    os.kill(pid, signal.SIGSTOP)
    return used / polls * 1e6


def in_turns(
    bench: Bench, fleet: Fleet, commands: Sequence[Sequence[str]], env: Mapping[str, str]
) -> tuple[list[float], list[str]]:
    """Each one's CPU for a poll, and its memory. A machine's speed drifts, so they take many short turns."""
    with ExitStack() as stack:
        pids = []
        for command in commands:
            pids.append(stack.enter_context(bench.background(command, env)))
            stack.callback(os.kill, pids[-1], signal.SIGCONT)
            wait_until(lambda: polls_in(fleet, 1) > 10)
            os.kill(pids[-1], signal.SIGSTOP)
        rounds = [[poll_us(fleet, pid) for pid in pids] for _ in range(ROUNDS)]
        return [statistics.median(turns) for turns in zip(*rounds, strict=True)], [memory_of(pid) for pid in pids]


def compared(name: str, results: Sequence[str], target: str) -> Row:
    ours, python, bare = results
    return Row(name, ours, f"Python {python}; libcurl {bare}", target)


def beside_peers(bench: Bench) -> Iterator[Row]:
    subprocess.run(["cc", "-O2", "-o", bench.folder / "bare", PEERS / "bare.c", "-lcurl"], check=True)
    with Fleet(bench.folder, jobs=1) as fleet:
        host, job, spacing = fleet.workspaces[0].url, fleet.jobs[0].id, str(SPACING_MS)
        bench.configure(fleet.settings, defaults={"poll": f"{spacing}ms"})
        url = f"{host}/api/2.2/jobs/runs/list?limit=25&active_only=true&expand_tasks=true&job_id={job}"
        env = fleet.env | {"REQUESTS_CA_BUNDLE": fleet.env["SSL_CERT_FILE"], "HOME": str(bench.folder)}
        commands = [
            bench.command("watch"),
            [sys.executable, str(PEERS / "poller.py"), host, str(job), spacing],
            [str(bench.folder / "bare"), url, spacing],
        ]
        starts = [f"{start_ms(bench, fleet, command, env):,.0f} ms" for command in commands]
        cpu, memory = in_turns(bench, fleet, commands, env)

        bench.configure(fleet.settings)
        with bench.background(bench.command("watch"), fleet.env) as pid:
            time.sleep(3)
            before = usage.wakings(pid)
            time.sleep(30)
            wakings = usage.wakings(pid) - before

    yield compared("Idle on one cloud job", memory, "19 and 5 MB")
    yield compared(f"CPU per poll, {SPACING_MS} ms apart", [f"{each:,.0f} µs" for each in cpu], "twice libcurl")
    yield compared("Start to first request", starts, "30 ms")
    yield Row("Thread wakings in 30 s at the default polls", str(wakings))


def after_a_restart(bench: Bench) -> Iterator[Row]:
    with Cloud(bench.folder / "cloud") as cloud:
        orders = Scenario(cloud).start()
        bench.configure({"orders": orders.settings}, azure={"graph_url": cloud.url}, defaults={"poll": "100ms"})
        with bench.background(bench.command("watch"), clean_environment(cloud, bench.folder, bench.folder)) as pid:
            orders.wait_for_polls(10)
            orders.run.fail()
            second = orders.wait_for_start()
            wait_until(lambda: second.batches)
            orders.wait_for_polls(50)
            yield Row("The same with a certificate, after a restart", memory_of(pid))


def measure(bench: Bench) -> Iterator[Row]:
    yield from beside_peers(bench)
    yield from after_a_restart(bench)
