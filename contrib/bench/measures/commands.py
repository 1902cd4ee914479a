"""Each command, the page and /metrics, at 1 and at 10,000 Databricks jobs with a full history."""

import os
import re
import signal
import sqlite3
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing

from bench.kit import Bench, Row
from harness import wait_until
from standin.fleet import Fleet

EVENTS_KEPT = 500
COMMANDS = [
    ("config", ""),
    ("status", "200 ms"),
    ("status job-0", ""),
    ("history", ""),
    ("history job-0", ""),
    ("pause job-0", ""),
    ("resume job-0", ""),
    ("check job-0", ""),
    ("diagnose --job job-0", ""),
    ("restart job-0 --no-wait", ""),
]


def median_time(action: Callable[[], object], runs: int = 5) -> float:
    def once() -> float:
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(runs))


def fill_history(bench: Bench) -> None:
    """Repeats each job's first event until the history is as long as it is ever kept."""
    with closing(sqlite3.connect(bench.folder / "state/journal.db")) as journal, journal:
        columns = ", ".join(row[1] for row in journal.execute("PRAGMA table_info(history)") if row[1] != "id")
        journal.execute("CREATE TEMP TABLE first AS SELECT * FROM history GROUP BY job")
        for _ in range(EVENTS_KEPT - 1):
            journal.execute(f"INSERT INTO history ({columns}) SELECT {columns} FROM first")


def time_server(bench: Bench, fleet: Fleet) -> Iterator[tuple[str, float, str]]:
    log, opener = bench.folder / "rekindle.log", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    log.unlink(missing_ok=True)
    with bench.background(bench.command("watch"), fleet.env) as pid:
        url = wait_until(lambda: re.search(r"status page is at (\S+)/", log.read_text()[:1000]))[1]

        def get(path: str) -> str:
            return opener.open(url + path, timeout=60).read().decode()

        wait_until(lambda: get("/metrics").count("\nrekindle_last_commit") == len(fleet.jobs), timeout=300)
        time.sleep(1)
        for path in ("/metrics", "/api/jobs", "/api/jobs/job-0"):
            yield f"GET {path}", median_time(lambda path=path: get(path)), "200 ms"

        def reload() -> None:
            os.kill(pid, signal.SIGHUP)
            # Not wait_until, whose growing pauses would be counted.
            for _ in range(30_000):
                if "Reloaded" in log.read_text():
                    return
                time.sleep(0.002)
            raise TimeoutError("watch did not reload")

        yield "SIGHUP", median_time(reload, runs=1), ""


def time_all(bench: Bench, jobs: int) -> Iterator[tuple[str, float, str]]:
    bench.folder.mkdir()
    with Fleet(bench.folder, jobs, min(jobs, 20)) as fleet:
        bench.configure(fleet.settings, listen=0)
        yield from time_server(bench, fleet)
        fill_history(bench)

        def run(words: str) -> None:
            subprocess.run(bench.command(*words.split()), env=fleet.env, capture_output=True, check=True, timeout=600)

        for words, target in COMMANDS:
            yield words, median_time(lambda words=words: run(words)), target
        for words in ("check", "restart --if-needed --all --dry-run"):
            yield words, median_time(lambda words=words: run(words), runs=1), ""


def measure(bench: Bench) -> Iterator[Row]:
    one = list(time_all(Bench(bench.binary, bench.folder / "one"), 1))
    many = time_all(Bench(bench.binary, bench.folder / "many"), 10_000)
    for (name, small, target), (_, large, _) in zip(one, many, strict=True):
        yield Row(f"`{name}` at 1 and at 10,000 jobs", f"{small * 1000:,.0f} and {large * 1000:,.0f} ms", target=target)
