"""A wrong configuration gives file, line and cause, exits 2 and touches nothing."""

import re

import pytest

from harness import ROOT

GOOD = """\
state_dir: state
jobs:
  edge:
    local:
      command: [sleep, "600"]
    checkpoint: checkpoint
"""

WRONG = {
    "job key": (GOOD + "    pol: 5s\n", 7, "unknown key 'pol' in job 'edge'; the nearest is 'poll'"),
    "plugin": (GOOD + "    certficate: a.pem\n", 7, "the nearest is 'certificate'"),
    "option": (GOOD.replace("command", "comand"), 5, "unknown key 'comand' in local; the nearest is 'command'"),
    "top level": (GOOD.replace("jobs", "job"), 2, "the nearest is 'jobs'"),
    "defaults": (GOOD + "defaults:\n  databricks: {hots: a}\n", 8, "the nearest is 'host'"),
    "azure": (GOOD + "azure: {graph: a}\n", 7, "the nearest is 'graph_url'"),
    "duration": (GOOD + "    poll: 10\n", 7, "'10' is not a duration"),
    "zero poll": (GOOD + "    poll: 0s\n", 7, "at least 10ms"),
    "choice": (GOOD + "    on_success: again\n", 7, "not one of leave|restart"),
    "twice": (GOOD + "    checkpoint: other\n", 7, "given twice; the first is on line 6"),
    "tab": (GOOD + "\tpoll: 5s\n", 7, "not tabs"),
    "no checkpoint": (GOOD.replace("    checkpoint: checkpoint\n", ""), 3, "needs 'checkpoint'"),
    "no action": ("jobs:\n  edge:\n    checkpoint: checkpoint\n", 2, "does not say where it runs"),
    "two actions": (GOOD + "    databricks: {host: a, job_id: 1}\n", 7, "only one place"),
    "missing option": ("jobs:\n  a:\n    databricks: {job_id: 1}\n", 3, "needs 'host'"),
    "plain http": ("jobs:\n  a:\n    databricks: {host: 'http://a', job_id: 1}\n", 3, "https://"),
    "command as text": (GOOD.replace('[sleep, "600"]', "sleep 600"), 5, "must be a list"),
    "job name": (GOOD.replace("edge", "../edge"), 3, "cannot name a job"),
    "unset variable": (GOOD + "    certificate: {url: a.p12, password: {env: NOPE}}\n", 7, "NOPE is not set"),
    "curly quotes": (GOOD + "    poll: \u201c5s\u201d\n", 7, "curly quote"),
    "fence": (f"```yaml\n{GOOD}```\n", 1, "is Markdown"),
    "no-break space": (GOOD.replace("state_dir: ", "state_dir:\u00a0"), 1, "no-break or zero-width space"),
    "no-break indent": (GOOD + "\u00a0 \u00a0 poll: 5s\n", 7, "no-break or zero-width space"),
    "zero-width space": (GOOD.replace(": checkpoint", ": checkpoint\u200b"), 6, "no-break or zero-width space"),
    "empty": ("# nothing\n", 1, "the file is empty"),
    "two documents": (GOOD + "---\njobs: {}\n", 8, "second YAML document"),
    "deep": ("jobs: " + "[" * 100, 1, "levels deep"),
    "alias bomb": (
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
        r"\d+",
        "too large",
    ),
    "one job twice": (
        "defaults: {checkpoint: 'abfss://c@a.dfs.core.windows.net/x'}\njobs:\n"
        "  a: {databricks: {host: h.example, job_id: 1}}\n"
        "  b: {databricks: {host: 'https://H.example/', job_id: '1'}}\n",
        4,
        "are the same job",
    ),
}


@pytest.mark.parametrize(
    ("one", "other", "status"),
    [
        ("h.example/?o=1", "h.example/?o=2", 0),
        ("h.example/?o=1", "h.example/?w=1", 2),
        ("adb-1.example/?o=1", "adb-1.example", 2),
    ],
)
def test_a_name_is_one_job_only_within_a_workspace(rekindle, one, other, status):
    jobs = {
        name: {
            "databricks": {"host": f"https://{host}", "job": "orders"},
            "checkpoint": f"abfss://c@a.dfs.example/{name}",
        }
        for name, host in (("a", one), ("b", other))
    }
    rekindle.configure(jobs)
    assert ("are the same job" in rekindle.run("config", expect=status).output) == bool(status)


@pytest.mark.parametrize(("text", "line", "cause"), WRONG.values(), ids=WRONG)
def test_a_wrong_configuration_is_explained(cloud, rekindle, text, line, cause):
    rekindle.config.write_text(text)
    result = rekindle.run("watch", expect=2)
    assert re.search(rf"rekindle\.yaml:{line}: ", result.stderr)
    assert cause in result.stderr
    assert not rekindle.state_dir.exists()
    assert not cloud.log


SAVED = {
    "byte-order mark": b"\xef\xbb\xbf" + GOOD.encode(),
    "CRLF": GOOD.replace("\n", "\r\n").encode(),
    "UTF-16": GOOD.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": GOOD.rstrip().encode(),
    "document markers": f"---\n{GOOD}...\n".encode(),
    "merge key": GOOD.replace("    checkpoint: checkpoint", "    <<: {checkpoint: checkpoint}").encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_as_a_clean_one(rekindle, content):
    rekindle.config.write_text(GOOD)
    clean = rekindle.run("config", "--json", expect=0).json
    rekindle.config.write_bytes(content)
    assert rekindle.run("config", "--json", expect=0).json == clean


def test_a_file_past_the_limit_is_refused(rekindle):
    with rekindle.config.open("wb") as file:
        file.truncate(17 << 20)
    assert "larger than the limit" in rekindle.run("config", expect=2).stderr


def test_relative_paths_start_at_the_file(rekindle):
    (rekindle.folder / "etc").mkdir()
    (rekindle.folder / "etc/my.yaml").write_text(GOOD)
    expected = str(rekindle.folder / "etc/state")
    assert rekindle.run("config", "-c", "etc/my.yaml", "--json").json["state_dir"] == expected
    assert rekindle.run("config", "--json", env={"REKINDLE_CONFIG": "etc/my.yaml"}).json["state_dir"] == expected


def test_defaults_lend_options_and_a_job_overrides_them(rekindle):
    rekindle.config.write_text("""
defaults:
  poll: 1m
  databricks: {host: a.example}
  certificate: {registration: none}
jobs:
  cloud: {databricks: {job_id: 1}, checkpoint: "abfss://c@a.dfs.core.windows.net/x", certificate: a.pem}
  edge: {local: [sleep, 1], checkpoint: [one, {url: two}], poll: 2s}
""")
    assert rekindle.run("config", "--json", expect=0).json["jobs"] == [
        {
            "name": "cloud",
            "action": "databricks",
            "detectors": ["checkpoint", "certificate", "failure", "settings"],
            "poll": "1m",
        },
        {
            "name": "edge",
            "action": "local",
            "detectors": ["checkpoint", "checkpoint", "failure", "settings"],
            "poll": "2s",
        },
    ]


def test_a_mistyped_secret_is_not_echoed(rekindle):
    rekindle.config.write_text("jobs:\n  a:\n    databricks: {host: a, job_id: 1, tokn=hunter2hunter2}\n")
    assert "hunter2" not in rekindle.run("config", expect=2).output


def test_the_example_is_valid(rekindle):
    jobs = rekindle.run("config", "-c", ROOT / "conf/rekindle.yaml", "--json", expect=0).json["jobs"]
    assert {"databricks", "local"} <= {job["action"] for job in jobs}


def test_a_detector_from_defaults_is_judged_for_each_platform(rekindle):
    rekindle.config.write_text("""\
defaults:
  spark: {poll: 1m}
jobs:
  cloud: {databricks: {host: a.example, job_id: 1}, checkpoint: "abfss://c@a.dfs.core.windows.net/x"}
  edge: {local: [sleep, 1], checkpoint: one}
""")
    assert "rekindle.yaml:2: spark: a local job needs the `url`" in rekindle.run("config", expect=2).stderr


def test_lists_that_differ_only_in_spelling_stay_apart(rekindle):
    rekindle.config.write_text("""\
state_dir: state
jobs:
  a: {local: [sleep, 1], checkpoint: a, command: [touch, true]}
  b: {local: [sleep, 1], checkpoint: b, command: [touch, True]}
""")
    rekindle.run("check")
    assert (rekindle.folder / "true").exists()
    assert (rekindle.folder / "True").exists()


def test_work_on_the_journal_needs_none_of_the_jobs_secrets(rekindle, orders):
    rekindle.run("restart", "orders", "--no-wait", expect=0)
    unset = {"env": "SET_ONLY_FOR_THE_SERVICE"}
    databricks = orders.settings["databricks"] | {"token": unset}
    rekindle.configure({"orders": orders.settings | {"databricks": databricks}}, notify=[{"slack": unset}])
    assert "is not set" in rekindle.run("check", expect=2).stderr
    rekindle.run("pause", "orders", expect=0)
    assert rekindle.status()["state"] == "paused"
    rekindle.run("resume", "orders", expect=0)
    assert rekindle.history()[-1]["event"] == "resumed"


@pytest.mark.parametrize("word", ["false", "no", "Off"])
def test_each_word_for_false_switches_a_detector_off(rekindle, word):
    rekindle.config.write_text(f"defaults: {{certificate: a.pem, spark: {word}}}\n{GOOD}    certificate: {word}\n")
    (job,) = rekindle.run("config", "--json", expect=0).json["jobs"]
    assert job["detectors"] == ["checkpoint", "failure", "settings"]


def test_an_empty_flag_is_not_taken_for_a_switch(rekindle):
    assert "'sink' in checkpoint: it is empty" in rekindle.run("checkpoint", ".", "--sink", "", expect=2).stderr
