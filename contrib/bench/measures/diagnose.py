"""`diagnose` beside ripgrep, with the same signatures, on logs of several shapes that are repeated to 512 MiB."""

import gzip
import json
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from causes_page import read_sections, signatures

from bench.kit import Bench, Row, milliseconds

SIZE = 512 << 20
ROUNDS = 3
STREAM = """
import sys
from pyspark import TaskContext
from pyspark.sql import SparkSession, functions

spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 4).getOrCreate()

@functions.udf("long")
def second_try(value):
    return value if TaskContext.get().attemptNumber() else int("not yet")

rows = spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 100).load()
if sys.argv[1] == "flaky":
    rows = rows.repartition(16).select(second_try("value").alias("value"))
counts = rows.groupBy(rows.value % 10).count()
query = counts.writeStream.outputMode("update").format("noop").option("checkpointLocation", sys.argv[1]).start()
while len(query.recentProgress) < int(sys.argv[2]):
    query.awaitTermination(0.2)
query.stop()
"""
FAILURE = b"ERROR MicroBatchExecution: Query terminated with error\njava.lang.OutOfMemoryError: Java heap space\n"
RECORD = re.compile(r"^(\S+ \S+) (INFO|WARN|ERROR) (\S+): ", re.MULTILINE)
CORPUS = Path(__file__).parents[3] / "tests/data/failures"


def spark_log(folder: Path, kind: str, batches: int) -> tuple[bytes, bytes]:
    """Spark's start, and its batches."""
    (folder / "stream.py").write_text(STREAM)
    tools = Path(sys.executable).parent
    env = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
    command = ["spark-submit", "--master=local[2,4]", "--conf=spark.ui.enabled=false", "stream.py", kind, str(batches)]
    log = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True, timeout=300).stderr
    mark = b"Committed offsets for batch"
    first, last = (log.rindex(b"\n", 0, at) + 1 for at in (log.index(mark), log.rindex(mark)))
    return log[:first], log[first:last]


def json_lines(log: bytes) -> bytes:
    fields = RECORD.split(log.decode())[1:]
    records = (fields[at : at + 4] for at in range(0, len(fields), 4))
    entries = ({"ts": when, "level": level, "msg": text[:-1], "logger": name} for when, level, name, text in records)
    return "".join(f"{json.dumps(entry, separators=(',', ':'))}\n" for entry in entries).encode()


def write_log(path: Path, start: bytes, repeated: bytes) -> Path:
    """It ends in a failure that only a scan to the end can find."""
    pack = gzip.compress if path.suffix == ".gz" else bytes
    with path.open("wb") as log:
        log.writelines([pack(start), *[pack(repeated)] * (SIZE // len(repeated)), pack(FAILURE)])
    return path


def write_signatures(path: Path) -> None:
    """The plain text that each signature begins with, which is what the scan looks for."""
    written = (text for entries in read_sections().values() for text, _ in signatures(entries))
    texts = {text.split(" ! ")[0].split(" ... ")[0].removeprefix("...") for text in written}
    path.write_text("".join(f"{text}\n" for text in sorted(texts)))


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(command: Sequence[str | Path]) -> tuple[float, float]:
    """By the wall clock, and of CPU."""
    began, cpu_before = time.perf_counter(), cpu_of_children()
    subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - began, cpu_of_children() - cpu_before


def peak_megabytes(command: Sequence[str | Path]) -> float:
    """By GNU time, since a child of Python inherits Python's own peak."""
    return (
        int(subprocess.run(["time", "-f", "%M", *command], capture_output=True, check=True).stderr.split()[-1])
        * 1024
        / 1e6
    )


def compare(bench: Bench, shape: str, log: Path) -> Row:
    """With -c, ripgrep skips the rest of a line after a match. With --count-matches it finds all, as we must."""
    ours = [bench.binary, "diagnose", "--json", log]
    peers = [["rg", mode, "-z", "-F", "-f", bench.folder / "signatures", log] for mode in ("-c", "--count-matches")]
    if json.loads(subprocess.check_output(ours))["cause"] == "none":
        raise RuntimeError(f"the failure at the end of {shape} was not seen")

    rounds = [[seconds(command) for command in (ours, *peers)] for _ in range(ROUNDS)]
    best = [list(map(min, zip(*times, strict=True))) for times in zip(*rounds, strict=True)]
    (wall, cpu), (lines_wall, lines_cpu), (matches_wall, _) = best
    ratios = f"{lines_wall / wall:.1f} times as fast ({lines_cpu / cpu:.1f} by CPU)"
    return Row(
        f"diagnose 512 MiB of {shape}, best of {ROUNDS}",
        f"{wall:.2f} s, {ratios}, in {peak_megabytes(ours):.1f} MB",
        f"rg -c -F {lines_wall:.2f} s; with --count-matches {matches_wall:.2f} s",
        "4 times, 30 MB",
    )


def measure(bench: Bench) -> Iterator[Row]:
    write_signatures(bench.folder / "signatures")
    start, healthy = spark_log(bench.folder, "healthy", 20)
    _, flaky = spark_log(bench.folder, "flaky", 3)
    failures = b"\n".join(path.read_bytes() for path in sorted(CORPUS.glob("*.log")))
    shapes = [
        ("a healthy stream", "log", healthy),
        ("tasks that fail with traces", "log", flaky),
        ("nothing but failures", "log", failures + b"\n"),
        ("JSON lines", "log", json_lines(healthy)),
        ("JSON lines with traces", "log", json_lines(flaky)),
        (f"lines of {len(healthy) >> 10} KiB", "log", healthy.replace(b"\n", b" ") + b"\n"),
        ("a healthy stream in gzip", "gz", healthy),
    ]
    for shape, suffix, repeated in shapes:
        yield compare(bench, shape, write_log(bench.folder / f"large.{suffix}", start, repeated))

    small = bench.folder / "small.log"
    small.write_bytes(start + healthy + FAILURE)
    times = [seconds([bench.binary, "diagnose", small])[0] for _ in range(20)]
    yield Row(f"diagnose {small.stat().st_size >> 10} KiB", milliseconds(times), target="30 ms")
