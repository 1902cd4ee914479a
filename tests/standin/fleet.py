"""A lean stand-in for thousands of jobs: Databricks workspaces and storage accounts, each on a port of its own.

It plays only the usual path, in replies of the real services' size, and keeps the ground truth and the rate limits.
"""

import asyncio
import itertools
import json
import threading
import time
from collections import Counter, deque
from email.utils import formatdate
from functools import lru_cache
from pathlib import Path
from urllib.parse import parse_qsl

from . import pki
from .checkpoint import CONF, compact, position

LIMITS = {"run-now": 20, "runs/get": 100}  # a second, for each workspace
BATCH_SECONDS = 30
RETAINED = 100
FAILURE = (
    "[STREAM_FAILED] Query terminated with exception: org.apache.spark.shuffle.FetchFailedException: Failed to connect"
)
TASK = {"task_key": "stream", "job_cluster_key": "main", "spark_python_task": {"python_file": "dbfs:/apps/stream.py"}}
CLUSTERS = [{"job_cluster_key": "main", "new_cluster": {"spark_version": "15.4.x-scala2.12", "num_workers": 4}}]
HEADERS = 'Content-Type: application/json\r\nETag: "0x8DF0A1B2C3D4E5F"\r\nx-ms-request-id: 1\r\n'
ENTRIES = {
    "offsets": f"v1\n{compact({'batchWatermarkMs': 0, 'batchTimestampMs': 1, 'conf': CONF})}\n{position(7)}",
    "commits": 'v1\n{"nextBatchWatermarkMs":0}',
}
run_ids = itertools.count(9_100_000_000_000_001, 2)


class Run:
    def __init__(self, job, ago=0):
        self.job, self.id, self.start = job, next(run_ids), int((time.time() - ago) * 1000)
        self.live = True
        self._describe({"state": "RUNNING"}, {"life_cycle_state": "RUNNING", "state_message": ""}, 0)

    def end(self, code="RUN_EXECUTION_ERROR", result="FAILED"):
        self.live = False
        status = {"state": "TERMINATED", "termination_details": {"code": code, "type": "CLIENT_ERROR", "message": ""}}
        self._describe(status, {"life_cycle_state": "TERMINATED", "result_state": result}, int(time.time() * 1000))

    def _describe(self, status, state, end):
        times = {"status": status, "state": state, "start_time": self.start, "end_time": end}
        task = TASK | times | {"run_id": self.id + 1, "attempt_number": 0}
        self.json = compact(
            {"job_id": self.job.id, "run_id": self.id, "run_type": "JOB_RUN", "trigger": "ONE_TIME", **times}
            | {"run_name": self.job.name, "run_page_url": f"https://127.0.0.1/#job/{self.job.id}/run/{self.id}"}
            | {"job_parameters": [{"name": "topic", "default": "orders"}], "job_clusters": CLUSTERS, "tasks": [task]}
        )


class Job:
    def __init__(self, workspace, number):
        self.workspace, self.id, self.name = workspace, 512_340_000_000_000 + number, f"job-{number}"
        self.runs = deque(maxlen=3)
        self.tokens = {}
        self.starts = 0
        self.started_at = self.failure_seen_at = None  # by perf_counter: the last start, and the first failure
        self.add_run(workspace.fleet.age)

    def add_run(self, ago=0):
        if len(self.runs) == self.runs.maxlen:
            del self.workspace.runs[self.runs[0].id]
        run = Run(self, ago)
        self.runs.append(run)
        self.workspace.runs[run.id] = run
        return run

    def fail(self):
        self.runs[-1].end()

    @property
    def settings(self):
        return {
            "databricks": {"host": self.workspace.url, "job_id": self.id},
            "checkpoint": f"abfss://checkpoints@127.0.0.1:{self.workspace.storage_port}/{self.name}",
        }


class Workspace:
    def __init__(self, fleet, numbers):
        self.fleet, self.runs, self.recent = fleet, {}, {route: deque(maxlen=most) for route, most in LIMITS.items()}
        self.jobs = {job.id: job for job in (Job(self, number) for number in numbers)}
        self.order = list(self.jobs.values())
        self.url = f"https://127.0.0.1:{fleet.listen(self.answer)}"
        self.storage_port = fleet.listen(fleet.storage)

    def answer(self, path, query, body):
        route = path.removeprefix("/api/2.2/jobs/")
        self.fleet.note(route)
        if (recent := self.recent.get(route)) is not None:
            if len(recent) == recent.maxlen and time.monotonic() - recent[0] < 1:
                self.fleet.throttled += 1
                return 429, '{"error_code":"REQUEST_LIMIT_EXCEEDED"}'
            recent.append(time.monotonic())
        handler = getattr(self, route.replace("/", "_").replace("-", "_"), None)
        return handler(query, body) if handler else (404, '{"error_code":"ENDPOINT_NOT_FOUND"}')

    def get(self, query, _):
        job = self.jobs[int(query["job_id"])]
        settings = {"name": job.name, "max_concurrent_runs": 1, "tasks": [TASK], "job_clusters": CLUSTERS}
        return 200, compact(
            {"job_id": job.id, "settings": settings | {"parameters": [{"name": "topic", "default": "orders"}]}}
        )

    def runs_list(self, query, _):
        more = ""
        if "job_id" in query:
            runs = [
                run for run in reversed(self.jobs[int(query["job_id"])].runs) if run.live or "active_only" not in query
            ]
        else:
            at, runs = int(query.get("page_token", 0)), []
            while at < len(self.order) and len(runs) < 25:
                runs += [run for run in self.order[at].runs if run.live]
                at += 1
            more = f',"next_page_token":"{at}"' if at < len(self.order) else ""
        return 200, f'{{"runs":[{",".join(run.json for run in runs)}]{more}}}' if runs else "{}"

    def runs_get(self, query, _):
        run = self.runs.get(int(query["run_id"]))
        if run and not run.live and not run.job.failure_seen_at:
            run.job.failure_seen_at = time.perf_counter()
        return (200, run.json) if run else (400, '{"message":"Run does not exist."}')

    def runs_get_output(self, *_):
        return 200, compact({"error": FAILURE})

    def runs_cancel(self, _, body):
        self.runs[json.loads(body)["run_id"]].end("USER_CANCELED", "CANCELED")
        return 200, "{}"

    def run_now(self, _, body):
        request = json.loads(body)
        job = self.jobs[request["job_id"]]
        if request["idempotency_token"] not in job.tokens:
            self.fleet.doubled += job.runs[-1].live
            job.tokens = {request["idempotency_token"]: job.add_run().id}
            job.starts += 1
            job.started_at = time.perf_counter()
            self.fleet.starts += 1
            if self.fleet.starts < self.fleet.fail_until:
                job.fail()
        return 200, compact({"run_id": job.tokens[request["idempotency_token"]]})


@lru_cache(maxsize=8)
def listing(log, newest):
    def entry(batch):
        modified = formatdate(batch * BATCH_SECONDS, usegmt=True)
        return {
            "name": f"@/{batch}",
            "contentLength": str(len(ENTRIES[log])),
            "lastModified": modified,
            "etag": "0x8DF0A1B2C3D4E5F",
        } | {
            "creationTime": "134436096000000000",
            "owner": "$superuser",
            "group": "$superuser",
            "permissions": "rw-r-----",
        }

    return compact({"paths": [entry(batch) for batch in sorted(range(newest - RETAINED, newest + 1), key=str)]})


class Connection(asyncio.Protocol):
    def __init__(self, fleet, answer):
        self.fleet, self.answer, self.pending = fleet, answer, b""

    def connection_made(self, transport):
        self.transport = transport
        self.fleet.connections.add(transport)

    def connection_lost(self, _):
        self.fleet.connections.discard(self.transport)

    def data_received(self, data):
        head, blank, body = (self.pending + data).partition(b"\r\n\r\n")
        length = int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0] or 0) if blank else 0
        self.pending = b"" if blank and len(body) >= length else self.pending + data
        if self.pending:
            return
        path, _, query = head.split(b" ", 2)[1].decode().partition("?")
        status, text = self.answer(path, dict(parse_qsl(query)), body)
        reply = f"HTTP/1.1 {status} -\r\n{HEADERS}Content-Length: {len(text)}\r\n\r\n{text}".encode()
        if self.fleet.latency:
            self.fleet.loop.call_later(self.fleet.latency, self.transport.write, reply)
        else:
            self.transport.write(reply)


class Fleet:
    def __init__(self, folder, jobs, workspaces=1, age=600):
        self.age = age  # of the first runs, in seconds
        self.latency = 0  # seconds added to each reply
        self.fail_until = 0  # each new run fails at once, until there have been this many starts
        self.starts = self.doubled = self.throttled = 0
        self.requests = Counter()
        self.trace = None  # a list gets (perf_counter, route) for each request
        self.connections, self.servers = set(), []
        self.loop = asyncio.new_event_loop()
        self.workspaces = [Workspace(self, range(first, jobs, workspaces)) for first in range(workspaces)]
        self.jobs = [job for workspace in self.workspaces for job in workspace.order]
        self.settings = {job.name: job.settings for job in self.jobs}
        self.webhook = f"https://127.0.0.1:{self.listen(self.message)}/hook"
        authority = Path(folder) / "fleet-ca.pem"
        authority.write_bytes(pki.authority().pem)
        self.env = {
            "SSL_CERT_FILE": str(authority),
            "AZURE_AUTHORITY_HOST": f"https://127.0.0.1:{self.listen(self.token)}",
            "AZURE_TENANT_ID": "7e57ab1e-0000-4000-8000-00000000c0de",
            "AZURE_CLIENT_ID": "7e57ab1e-0000-4000-8000-000000000001",
            "AZURE_CLIENT_SECRET": "the-fleet's-own-secret",
        }
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        for server in self.servers:
            server.close()
        for transport in list(self.connections):
            transport.abort()
        self.loop.run_until_complete(asyncio.sleep(0.01))
        self.loop.close()

    def listen(self, answer):
        serving = self.loop.create_server(
            lambda: Connection(self, answer), "127.0.0.1", 0, ssl=pki.server_context(), backlog=512
        )
        self.servers.append(self.loop.run_until_complete(serving))
        return self.servers[-1].sockets[0].getsockname()[1]

    def note(self, route):
        self.requests[route] += 1
        if self.trace is not None:
            self.trace.append((time.perf_counter(), route))

    def message(self, *_):
        self.note("message")
        return 200, "{}"

    def token(self, *_):
        self.note("token")
        return 200, '{"token_type":"Bearer","expires_in":3599,"access_token":"the-fleet-s-own-token"}'

    def storage(self, path, query, _):
        """Every checkpoint is a stateless query on Kafka that commits a batch each 30 s."""
        self.note("storage.list" if query else "storage.read")
        folder = query.get("directory", "")
        if folder.endswith(("/offsets", "/commits")):
            return 200, listing(folder[-7:], int(time.time()) // BATCH_SECONDS).replace("@", folder)
        if folder.count("/") == 0 and folder:
            folders = [{"name": f"{folder}/{name}", "isDirectory": "true"} for name in ("commits", "offsets")]
            return 200, compact({"paths": [*folders, {"name": f"{folder}/metadata", "contentLength": "45"}]})
        if path.endswith("/metadata"):
            return 200, '{"id":"7e57ab1e-0000-4000-8000-000000000002"}'
        if (log := path.rpartition("/")[0][-7:]) in ENTRIES:
            return 200, ENTRIES[log]
        return 404, '{"error":{"code":"PathNotFound","message":"The specified path does not exist."}}'
