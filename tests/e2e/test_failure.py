"""`rekindle diagnose` on logs. They are composed from the messages that Spark, Kafka and Entra ID emit."""

import csv
import gzip
import io
import json
import lzma
import runpy
import subprocess
import sys
import zipfile

import pytest

from harness import ROOT

SET = ROOT / "tests/data/failures"
QUIET = "27/01/04 08:00:00 INFO BlockManager: Removing RDD 137"
PROGRESS = '27/01/04 08:00:01 INFO MicroBatchExecution: Streaming query made progress: {"batchId": 7}'
LOST_TASK = "27/01/04 08:00:02 WARN TaskSetManager: Lost task 3.0 in stage 9.0 (TID 143) (10.0.0.5 executor 2): "
FAILED = (
    "27/01/04 08:00:03 ERROR MicroBatchExecution: Query orders terminated with error\n"
    "org.apache.spark.sql.streaming.StreamingQueryException: [STREAM_FAILED] Writing job aborted\n"
    "\tat org.apache.spark.sql.execution.streaming.StreamExecution.runStream(StreamExecution.scala:332)"
)
HEAP = "java.lang.OutOfMemoryError: Java heap space"
EXPIRED_TOKEN = "SaslAuthenticationException: SASL authentication failed: expired token"
NO_TOKEN = "java.io.IOException: No OAuth Bearer tokens in Subject's private credentials"
EXPIRED_CERTIFICATE = "MsalServiceException: AADSTS700027: Invalid signature. [Reason - The key used is expired.]"
FETCH_FAILED = "org.apache.spark.shuffle.FetchFailedException: Failed to connect to /10.0.0.5:7337"
LOST_NODE = "ExecutorLostFailure Reason: Exit status: -100. Diagnostics: Container released on a *lost* node."
KILLED = "ExecutorLostFailure Reason: Container from a bad node. Exit status: 137. Killed by external signal"


@pytest.fixture
def diagnose(rekindle):
    def run(*lines):
        return rekindle.run("diagnose", "-", "--json", stdin="\n".join(lines), expect=0).json

    return run


@pytest.mark.parametrize(
    ("nested", "cause"),
    [
        (HEAP, "oom.driver"),
        (LOST_TASK + HEAP, "oom.executor"),
        (KILLED, "oom.container"),
        (EXPIRED_TOKEN, "auth.token-expired"),
        (NO_TOKEN, "auth.no-token"),
        (EXPIRED_CERTIFICATE, "auth.cert-expired"),
        (FETCH_FAILED, "shuffle.fetch-failed"),
        (LOST_NODE, "node.preempted"),
        ("Spark_System_Executor_ExitCode137BadNode: Exit status: 137", "node.bad"),
    ],
    ids=lambda value: value[-20:],
)
def test_the_nested_cause_is_named(diagnose, nested, cause):
    found = diagnose(QUIET, FAILED, f"Caused by: {nested}", QUIET)
    assert found["cause"] == cause
    assert [(each["line"], each["text"]) for each in found["evidence"]] == [(5, f"Caused by: {nested}")]
    assert found["advice"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([LOST_TASK + LOST_NODE, FAILED, FETCH_FAILED], "node.preempted"),
        ([LOST_TASK, HEAP, FAILED, FETCH_FAILED], "oom.executor"),
        ([LOST_TASK + "TaskKilled", QUIET, HEAP], "oom.driver"),
        ([EXPIRED_CERTIFICATE, PROGRESS, FAILED, NO_TOKEN], "auth.cert-expired"),
        ([EXPIRED_CERTIFICATE, PROGRESS, FAILED, FETCH_FAILED], "shuffle.fetch-failed"),
        ([LOST_TASK + HEAP, PROGRESS, FAILED], "unknown"),
        ([LOST_TASK + LOST_NODE, "INFO MicroBatchExecution: Committed offsets for batch 8.", FAILED], "unknown"),
        (["AADSTS7000215: Invalid client secret provided."], "auth.secret-invalid"),
    ],
)
def test_the_cause_that_explains_the_others_wins(diagnose, lines, cause):
    assert diagnose(*lines)["cause"] == cause


@pytest.mark.parametrize(
    "lines",
    [
        [],
        [QUIET, "-XX:OnOutOfMemoryError='kill %p'", "Expiring credential re-login successful"],
        [LOST_TASK + FETCH_FAILED],
        [FAILED, EXPIRED_TOKEN, PROGRESS],
    ],
    ids=["empty", "harmless words", "retried by Spark", "recovered"],
)
def test_a_healthy_log_has_no_cause(diagnose, lines):
    found = diagnose(*lines)
    assert (found["cause"], found["evidence"]) == ("none", [])


def test_what_fits_no_rule_shows_the_deepest_exception(diagnose):
    deepest = "Caused by: com.example.LedgerException: out of balance"
    found = diagnose(FAILED, "Caused by: java.lang.RuntimeException: wrapped", deepest, QUIET)
    assert found["cause"] == "unknown"
    assert [each["text"] for each in found["evidence"]] == [deepest]


@pytest.mark.parametrize(
    "form",
    [
        lambda log: b"\xef\xbb\xbf" + log.replace(b"\n", b"\r\n"),
        lambda log: log.replace(b"Caused", b"\x1b[0;31mCaused"),
        lambda log: b"\0\xff\xc3 " + log,
        lambda log: log.rstrip(),
        lambda log: log.replace(b" ", "\xa0".encode()),
        gzip.compress,
        lambda log: gzip.compress(log[:50]) + gzip.compress(log[50:]),
        lambda log: log.decode().encode("utf-16"),
        lambda log: log.replace(b"expired", b"\x1b[01;31m\x1b[Kexpired\x1b[m"),
    ],
    ids=[
        "saved on Windows",
        "coloured",
        "not UTF-8",
        "no last newline",
        "from a web page",
        "gzip",
        "two gzips",
        "UTF-16",
        "grep",
    ],
)
def test_a_log_as_people_have_it_reads_like_a_clean_one(rekindle, diagnose, form):
    log = f"{FAILED}\nCaused by: {EXPIRED_TOKEN}\n"
    assert rekindle.run("diagnose", "-", "--json", stdin=form(log.encode()), expect=0).json == diagnose(log)


@pytest.mark.parametrize("padding", [0, 3_000_000])
def test_a_cause_is_found_anywhere_in_a_long_line(diagnose, padding):
    found = diagnose(QUIET, "x" * padding + f" {EXPIRED_TOKEN} " + "y " * 50_000, QUIET)
    (quote,) = found["evidence"]
    assert (found["cause"], quote["line"]) == ("auth.token-expired", 2)
    assert "expired token" in quote["text"]
    assert len(quote["text"]) < 500


@pytest.mark.parametrize("shift", range(17))
def test_levels_and_phrases_are_found_at_any_alignment(diagnose, shift):
    pad = "." * shift
    assert diagnose(LOST_TASK + "killed", f"{pad}{FAILED}{pad}", HEAP)["cause"] == "oom.driver"
    assert diagnose(FAILED, f"{HEAP}{pad} Killed By Driver")["cause"] == "unknown"
    assert diagnose(FAILED, f"{HEAP}{pad} killed by drive")["cause"] == "oom.driver"


def test_several_files_are_read_as_one_case(rekindle):
    (rekindle.folder / "driver.log").write_text(f"{FAILED}\n{FETCH_FAILED}\n")
    (rekindle.folder / "executor.log").write_text(f"{QUIET}\n{LOST_TASK}{HEAP}\n")
    (rekindle.folder / "other.log").write_text(f"{PROGRESS}\n")
    result = rekindle.run("diagnose", "driver.log", "executor.log", "other.log", expect=0)
    assert "oom.executor" in result.stdout
    assert "executor.log:2: " in result.stdout


def zipped(text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("driver.log", text)
    return content.getvalue()


def test_evidence_is_redacted(diagnose):
    (quote,) = diagnose(f"{EXPIRED_TOKEN} with password=opensesame")["evidence"]
    assert quote["text"].endswith("password=[redacted]")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lzma.compress(FAILED.encode()), "compressed"),
        (zipped(FAILED), "compressed"),
        (gzip.compress(FAILED.encode())[:10] + b"\xff" * 50, "damaged"),
        (None, "No such file"),
    ],
    ids=["xz", "zip", "damaged gzip", "missing"],
)
def test_a_log_that_cannot_be_read_is_not_called_healthy(rekindle, content, said):
    if content:
        (rekindle.folder / "driver.log").write_bytes(content)
    result = rekindle.run("diagnose", "driver.log")
    assert result.code in (2, 3)
    assert said in result.output


def labelled_logs():
    with (SET / "cases.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.mark.slow
@pytest.mark.parametrize(
    "form",
    [
        lambda log: log,
        lambda log: json.dumps({"output": log}),
        lambda log: "".join(f"2027-01-04T08:00:00.123Z stderr F {line}\n" for line in log.splitlines()),
        lambda log: "".join(json.dumps({"log": line, "stream": "stderr"}) + "\n" for line in log.splitlines()),
        lambda log: " ".join(log.split()),
    ],
    ids=["as it is", "in a JSON field", "behind a collector's prefix", "as Docker keeps it", "in one line"],
)
def test_the_labelled_logs_are_named_rightly(diagnose, form):
    wrong = {}
    for case in labelled_logs():
        cause = diagnose(form((SET / case["file"]).read_bytes().decode()))["cause"]
        if cause not in [case["cause"], *case["also_ok"].split(",")]:
            wrong[case["file"]] = f"{cause}, not {case['cause']}"
    assert wrong == {}


QUERY, OTHER_QUERY = "11111111-2222-3333-4444-555555555555", "99999999-2222-3333-4444-555555555555"
DIED = f"27/01/04 08:00:03 ERROR MicroBatchExecution: Query a [id = {QUERY}, runId = 1] terminated with error"
STARTED = "27/01/04 08:00:04 INFO MicroBatchExecution: Resuming at batch 8 with committed offsets {}"
STOPPING = "27/01/04 08:00:02 INFO SparkContext: Invoking stop() from shutdown hook"
RESET = "27/01/04 08:00:01 WARN Selector: Unexpected error\njava.net.SocketException: Connection reset"
NULL = "java.lang.NullPointerException: no\n\tat java.base/java.util.Objects.requireNonNull(Objects.java:1)\n\tat "
PLAN = "\tat org.apache.spark.sql.execution.QueryExecution.explainString(QueryExecution.scala:1)"


def progress_of(query):
    return (
        f'27/01/04 08:00:05 INFO MicroBatchExecution: Streaming query made progress: {{\n  "id" : "{query}",\n  "runId"'
    )


def killed(executor, host):
    return f"27/01/04 08:00:02 ERROR YarnScheduler: Lost executor {executor} on {host}: Exit status: 137."


def finished(host):
    return (
        f"27/01/04 08:00:02 INFO TaskSetManager: Finished task 3.1 in stage 9.0 (TID 7) in 9 ms on {host} (executor 9)"
    )


STORIES = {
    "another query goes on": ([DIED, EXPIRED_TOKEN, progress_of(OTHER_QUERY)], "auth.token-expired"),
    "the same query goes on": ([DIED, EXPIRED_TOKEN, STARTED, progress_of(QUERY)], "none"),
    "the second failure is another": ([DIED, HEAP, STARTED, DIED, EXPIRED_TOKEN], "auth.token-expired"),
    "a graver failure came first": ([DIED, EXPIRED_TOKEN, STARTED, DIED, HEAP], "oom.driver"),
    "a requested stop": ([STOPPING, DIED, "org.apache.spark.SparkException: SparkContext was shut down"], "none"),
    "a warning before a bug": ([RESET, FAILED, "KeyError: 'id'"], "user.code"),
    "a warning before a riddle": ([RESET, FAILED, "Caused by: com.example.LedgerException: no"], "unknown"),
    "no route explains a timeout": ([RESET, FAILED, "TimeoutException: Expiring 3 record(s)"], "network.unreachable"),
    "between executors": ([FAILED, FETCH_FAILED, "Caused by: Connection refused: /10.0.0.5"], "shuffle.fetch-failed"),
    "Py4J's aftermath": ([FAILED, "ConnectionRefusedError: [Errno 111] Connection refused"], "unknown"),
    "thrown by the job": ([FAILED, NULL + "com.acme.Job.run(Job.java:1)"], "user.code"),
    "thrown by Spark": ([FAILED, NULL + "org.apache.spark.Foo.run(Foo.java:1)"], "unknown"),
    "beneath the job's frames": ([FAILED, "PythonException: ", "OSError: No space left on device"], "disk.full"),
    "a plan": ([FAILED, HEAP, PLAN], "oom.plan"),
    "a plan in another record": ([FAILED, HEAP, QUIET, PLAN], "oom.driver"),
    "a task that was retried": ([LOST_TASK + HEAP, finished("vm-2")], "none"),
    "an executor's own log": (["ERROR Executor: Exception in task 1.0", HEAP], "oom.executor"),
    "the JVM's banner": ([FAILED, QUIET, "Exit code is 143", f"# {HEAP}"], "oom.executor"),
    "a longer number": ([FAILED, "Exit status: 1370"], "unknown"),
    "an idle executor": (["INFO Scheduler: Executor 3 on vm-1 killed by driver. Exit status: 143", FAILED], "unknown"),
    "137 stays": ([killed(1, "vm-1"), finished("vm-2"), killed(2, "vm-1"), FAILED], "node.bad"),
    "137 moves": ([killed(1, "vm-1"), finished("vm-3"), killed(2, "vm-2"), FAILED], "oom.container"),
    "137 on the only host": ([killed(1, "vm-1"), finished("vm-1"), killed(2, "vm-1"), FAILED], "oom.container"),
    "one 137 logged twice": ([killed(1, "vm-1"), finished("vm-2"), killed(1, "vm-1"), FAILED], "oom.container"),
    "a platform's code alone": (["Spark_User_UserApp_ModuleNotFoundError"], "user.code"),
    "a code gives way": (["Spark_User_UserApp_CalledSystemExit", RESET, FAILED, EXPIRED_TOKEN], "auth.token-expired"),
    "a wrapper's code alone": (["Spark_Ambiguous_Executor_MaxExecutorFailures"], "unknown"),
    "an old event": (["NODES_LOST {}", QUIET, "Databricks reports a failure"], "unknown"),
    "a cluster's end": (["termination_reason: SPOT_INSTANCE_TERMINATION"], "node.preempted"),
    "a stale assertion": (["AADSTS700024: Client assertion is not within its valid time range"], "auth.token-expired"),
    "JSON lines": (
        [json.dumps({"msg": LOST_TASK[39:], "level": "WARN", "trace": HEAP}), json.dumps({"msg": FAILED})],
        "oom.executor",
    ),
    "a JSON line ends the task's": (
        [json.dumps({"level": "WARN", "msg": LOST_TASK[23:]}), json.dumps({"msg": HEAP, "level": "ERROR"})],
        "oom.driver",
    ),
}


@pytest.mark.slow
def test_a_log_is_read_as_a_story(diagnose):
    assert {name: diagnose(*lines)["cause"] for name, (lines, _) in STORIES.items()} == {
        name: cause for name, (_, cause) in STORIES.items()
    }


@pytest.mark.slow
def test_nothing_is_lost_or_miscounted_where_one_read_ends(diagnose):
    """The log is read 256 KiB at a time, of which the last 4 KiB and a little wait for the next read."""
    for edge in (256 * 1024 - 4096 - 48, 256 * 1024 - 48, 256 * 1024):
        for before in range(10, 160, 25):
            found = diagnose(
                "\n" * (edge - before) + f"{LOST_TASK[23:]}\\n\x1b[31mOutOf\x1b[0mMemoryError: Java heap space"
            )
            assert found["cause"] == "oom.executor"
            assert [each["line"] for each in found["evidence"]] == [edge - before + 1]


def test_a_folder_stands_for_the_logs_under_it(rekindle):
    (rekindle.folder / "logs/executor/1").mkdir(parents=True)
    assert "holds no files" in rekindle.run("diagnose", "logs", expect=2).stderr
    (rekindle.folder / "logs/driver.log").write_text(f"{FAILED}\n{FETCH_FAILED}\n")
    (rekindle.folder / "logs/.DS_Store").write_bytes(zipped(""))
    (rekindle.folder / "logs/executor/1/stderr.gz").write_bytes(gzip.compress(f"{LOST_TASK}{HEAP}".encode()))
    found = rekindle.run("diagnose", "logs", "--json", expect=0).json
    assert (found["cause"], found["runner_up"]) == ("oom.executor", "shuffle.fetch-failed")
    assert found["evidence"][0]["source"] == "logs/executor/1/stderr.gz"


def test_a_cut_off_gzip_is_read_as_far_as_it_goes(rekindle):
    log = gzip.compress(f"{EXPIRED_TOKEN}\n{list(range(5000))}".encode())
    found = rekindle.run("diagnose", "-", "--json", stdin=log[:-500], expect=0).json
    assert found["cause"] == "auth.token-expired"
    assert "cut off" in found["warnings"][0]


def test_an_empty_log_is_said_to_be_empty(diagnose):
    assert "is empty" in diagnose()["warnings"][0]


def test_evidence_is_valid_text_with_no_secret(rekindle):
    log = b"\xff\xc3 " + json.dumps(f'{EXPIRED_TOKEN} {{"password": "opensesame"}}').encode()
    process = rekindle.run("diagnose", "-", "--json", stdin=log, expect=0)
    assert "expired token" in process._out.read_bytes().decode()
    assert "opensesame" not in process.stdout


@pytest.mark.parametrize(
    ("flags", "sign", "form"),
    [
        ([], "", "--conf spark.executor.memoryOverhead=2g --conf spark.executor.memory=7g"),
        ([], "at com.databricks.Shell", "config:\nspark.executor.memoryOverhead 2g\nspark.executor.memory 7g"),
        (
            ["--platform", "fabric"],
            "at com.databricks.Shell",
            '%%configure\n{"conf":{"spark.executor.memoryOverhead":"2g",',
        ),
        (["--platform", "synapse"], "", '%%configure -f\n{"conf":{"spark.executor.memoryOverhead":"2g",'),
    ],
    ids=["spark-submit", "databricks", "fabric", "synapse"],
)
def test_the_fix_is_in_the_platforms_form_and_starts_from_the_current_value(rekindle, flags, sign, form):
    settings = '(spark.executor.memory,3584m)\n"spark.executor.memoryOverhead": "384"'
    said = rekindle.run("diagnose", "-", *flags, stdin=f"{settings}\n{FAILED}\n{KILLED}\n{sign}", expect=0).stdout
    assert form in said
    assert "now: spark.executor.memoryOverhead=384m, spark.executor.memory=3584m." in said
    assert "Read only at launch" in said
    assert "Will a restart help? Perhaps once." in said


def test_a_value_that_is_not_known_comes_from_the_table(diagnose):
    found = diagnose("spark.executor.cores=1", FAILED, LOST_TASK + HEAP)
    assert found["settings"] == [{"name": "spark.executor.memory", "value": "8g", "launch": True}]
    found = diagnose(FAILED, "Cannot broadcast the table that is larger than 8GB")
    assert "Give spark-submit: --conf spark.sql.autoBroadcastJoinThreshold=-1" in found["advice"]


def test_a_setting_that_can_change_at_run_time_is_not_marked(diagnose):
    found = diagnose("spark.sql.shuffle.partitions=800", FAILED, "No space left on device")
    assert found["settings"] == [
        {"name": "spark.sql.shuffle.partitions", "value": "1600", "current": "800", "launch": False}
    ]


def test_the_certificate_that_the_run_held_is_named(diagnose):
    found = diagnose(f"{EXPIRED_CERTIFICATE} Thumbprint of key used by client: '{'ab12' * 10}'")
    assert found["credential"] == "AB12" * 10


OWN_RULES = """\ufeff# Ours\r
[ledger.closed]\r
policy = retry\r
summary = The ledger is closed for the night.\r
fix = Wait for the morning.\r
match = LedgerException ... closed ! for good\r
[kafka.timeout]\r
match = broker is asleep\r
"""


@pytest.mark.slow
def test_users_add_causes_and_signatures(rekindle):
    (rekindle.folder / "own.rules").write_text(OWN_RULES)

    def diagnose(line):
        return rekindle.run("diagnose", "-", "--json", "--rules", "own.rules", stdin=f"{FAILED}\n{line}", expect=0).json

    found = diagnose(f"{HEAP}\nLedgerException: it is closed")
    assert (found["cause"], found["policy"], found["advice"]) == ("ledger.closed", "retry", ["Wait for the morning."])
    assert found["runner_up"] == "oom.driver"
    assert diagnose("LedgerException: it is closed for good")["cause"] == "unknown"
    assert diagnose("The broker is asleep")["cause"] == "kafka.timeout"


def test_a_mistake_in_the_rules_is_named_with_its_line(rekindle):
    mistakes = {
        "match = text": "1: begin with a cause's id",
        "[mine]\nmatch = text": "1: mine is a new cause, so it needs a summary",
        "[capacity]\npolicy = never": "2: a policy is retry",
        "[capacity]\nmatch = ab": "2: a signature begins with 4 to 200",
        "[capacity]\nmatch: text": "2: write key = value",
        "[capacity]\nmatches = text": "2: a cause has no key 'matches'",
        "[capacity]\n\nmatch in tusk = text": "3: there is no [context tusk]",
        "[capacity]\nrank = high": "2: a rank is from 1 to 100",
        "[capacity]\n" + "match = text\n" * 3000: "at most 2048 signatures",
        "[sign victory]": "1: there is no [sign victory]",
    }
    for text, said in mistakes.items():
        (rekindle.folder / "own.rules").write_text(text)
        assert said in rekindle.run("diagnose", "-", "--rules", "own.rules", expect=2).stderr


def test_the_page_of_causes_is_current():
    page = subprocess.run([sys.executable, ROOT / "contrib/causes_page.py"], capture_output=True, text=True, check=True)
    assert (ROOT / "docs/causes.md").read_text() == page.stdout, "Run contrib/causes_page.py > docs/causes.md"


def test_each_fix_fits_an_alert_and_each_symptom_is_a_cause():
    sections = runpy.run_path(ROOT / "contrib/causes_page.py")["read_sections"]()
    causes = {name: dict(entries) for name, entries in sections.items() if " " not in name}
    assert [name for name, cause in causes.items() if not 0 < len(cause.get("fix", "")) < 300] == ["none"]
    assert {symptom for cause in causes.values() for symptom in cause.get("explains", "").split()} <= set(causes)
    assert set(causes) == {case["cause"] for case in labelled_logs()} | {"process.killed", "platform.lifetime"}
