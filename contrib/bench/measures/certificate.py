"""What following certificates costs `watch`, Key Vault and Graph: for jobs that share one, and with one each."""

import time
from collections.abc import Iterator

from bench.kit import Bench, Row
from harness import Scenario, usage, wait_until
from harness.environment import clean_environment
from standin import Cloud

POLL = 4
POLLS = 3


def cost_per_poll(bench: Bench, count: int, certificates: int) -> str:
    bench = Bench(bench.binary, bench.folder / f"{count}-on-{certificates}")
    with Cloud(bench.folder / "cloud") as cloud:
        jobs = [Scenario(cloud, f"job{number}", flowing=False).start() for number in range(count)]
        for job in jobs[:certificates]:  # as after a renewal, the app has an older certificate too
            job.certificate.renew(register_on=job.app)
        time.sleep(1)
        settings = {}
        for number, job in enumerate(jobs):
            job.run.started_at = time.time()
            certificate = jobs[number % certificates].settings["certificate"] | {"poll": f"{POLL}s"}
            checkpoint = job.settings["checkpoint"] | {"poll": "1h"}
            settings[job.name] = job.settings | {"certificate": certificate, "checkpoint": checkpoint}
        bench.configure(settings, azure={"graph_url": cloud.url}, defaults={"poll": "1h"})

        def used(pid: int) -> list[float]:
            return [len(cloud.requests("vault")), len(cloud.requests("graph")), usage.cpu_seconds(pid)]

        with bench.background(bench.command("watch"), clean_environment(cloud, bench.folder, bench.folder)) as pid:
            wait_until(lambda: bench.run("status", "--json").count('"deadline"') == count)
            # From midway between two polls, so that none straddles an end of the count.
            time.sleep(POLL)
            seen = len(cloud.requests("graph"))
            wait_until(lambda: len(cloud.requests("graph")) > seen)
            time.sleep(POLL / 2)
            before = used(pid)
            time.sleep(POLL * POLLS)
            vault, graph, cpu = ((now - then) / POLLS for now, then in zip(used(pid), before, strict=True))
            memory = usage.megabytes(pid)
    return f"{vault:.0f} vault and {graph:.0f} Graph requests, {cpu / count * 1e6:,.0f} µs a job; {memory:.0f} MB"


def measure(bench: Bench) -> Iterator[Row]:
    one = cost_per_poll(bench, 1, 1)
    yield Row("A poll of one certificate for 500 jobs", cost_per_poll(bench, 500, 1), target=f"one job's: {one}")
    yield Row("A poll of 100 certificates for 500 jobs", cost_per_poll(bench, 500, 100), target="100 times one job's")
