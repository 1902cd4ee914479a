"""An Airflow of our own: a scheduler and its API server on loopback, with SQLite and the local executor."""

import json
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.kit import Bench

from harness import wait_until
from harness.environment import clean_environment
from standin import Cloud

PROGRAM = str(Path(sys.prefix).parent / "airflow/bin/airflow")
POLL = 30  # the operator's default


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def settings(cloud: Cloud, folder: Path, port: int) -> dict[str, str]:
    workspace = {"host": "127.0.0.1", "port": cloud.server.port, "password": cloud.databricks.token}
    return clean_environment(cloud, folder, folder) | {
        "REQUESTS_CA_BUNDLE": str(cloud.ca_file),
        "AIRFLOW_HOME": str(folder),
        "AIRFLOW_CONN_DATABRICKS_DEFAULT": json.dumps({"conn_type": "databricks", **workspace}),
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__METRICS__OTEL_ON": "false",
        "AIRFLOW__METRICS__STATSD_ON": "false",
        "AIRFLOW__SENTRY__SENTRY_ON": "false",
        "AIRFLOW__TRACES__OTEL_ON": "false",
    }


@contextmanager
def running(bench: Bench, cloud: Cloud, job_id: int, retries: int) -> Iterator[None]:
    """Starts the job, and again after each failure. Its scheduler ends only once the retries are used up."""
    port = free_port()
    env = settings(cloud, bench.folder, port) | {"JOB_ID": str(job_id), "RETRIES": str(retries)}
    (bench.folder / "dags").mkdir()
    (bench.folder / "dags/orders.py").write_text(Path(__file__).with_name("airflow_dag.py").read_text())
    for step in (["db", "migrate"], ["dags", "reserialize"]):
        subprocess.run([PROGRAM, *step], env=env, stdout=subprocess.DEVNULL, check=True, timeout=300)
    with bench.background([PROGRAM, "api-server", "--apps=execution", "--host=127.0.0.1", f"--port={port}"], env):
        wait_until(lambda: listens(port), timeout=180)
        with bench.background([PROGRAM, "scheduler", "--skip-serve-logs"], env):
            yield
