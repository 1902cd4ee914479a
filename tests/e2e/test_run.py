"""`rekindle run`: one local command, with no configuration file."""

import shutil
import signal
import subprocess

import pytest

from harness import wait_until
from harness.local import HELPER, LocalJob, alive, kill


@pytest.fixture
def job(rekindle):
    rekindle.env["STATE_DIRECTORY"] = str(rekindle.state_dir)
    job = LocalJob(rekindle.folder)
    yield job
    job.assert_one_writer()


def run(rekindle, *options, command=("./job.sh",), checkpoint="checkpoint"):
    return rekindle.spawn("run", "--name", "orders", "--checkpoint", checkpoint, *options, "--", *command)


def wait_for_flow(rekindle, job):
    wait_until(lambda: job.checkpoint.advance() or rekindle.status()["state"] == "running")


def test_it_shows_the_output_and_ends_with_the_job(rekindle, job):
    process = run(rekindle)
    job.wait_for_start()
    job.tell("echo to-stdout; echo to-stderr >&2")
    process.wait_for("to-stdout\nto-stderr\n")
    job.tell("echo last words; exit 0")
    assert process.wait().code == 0
    assert "last words" in process.output
    assert len(job.starts) == 1


def test_a_second_run_shows_only_its_own_output(rekindle, job):
    for word in ("first", "second"):
        process = run(rekindle, command=["sh", "-c", f"echo {word} | tr a-z A-Z"]).wait()
        assert process.code == 0
        assert process.stdout == f"{word.upper()}\n"


def test_arguments_reach_the_command_as_typed(rekindle, job):
    arguments = ["--json", "-c", "two words", "", "$HOME", "007", "true", "null", "a: b", "--"]
    process = run(rekindle, command=["printf", "<%s>", *arguments]).wait()
    assert process.stdout == "".join(f"<{each}>" for each in arguments)


def test_a_killed_job_comes_back(rekindle, job):
    job.begin_with(HELPER)
    process = run(rekindle)
    kill(job.wait_for_start())
    job.wait_for_start(2)
    assert not alive(job.helpers[0])
    wait_for_flow(rekindle, job)
    assert "process.killed" in rekindle.wait_for_event("diagnosed")["text"]
    job.tell(f"kill -KILL {job.helpers[1]}; exit 0")
    assert process.wait().code == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_job_and_run_starts_it_again(rekindle, job, number):
    job.begin_with("trap 'echo $$ >>cleaned; exit 1' TERM")
    process = run(rekindle)
    pid = job.wait_for_start()
    process.signal(number)
    process.wait()
    assert job.pids("cleaned") == job.starts == [pid]
    assert not alive(pid)
    run(rekindle)
    job.wait_for_start(2)


def test_it_adopts_the_job_of_a_run_that_was_killed(rekindle, job):
    first = run(rekindle)
    pid = job.wait_for_start()
    first.kill()
    second = run(rekindle, checkpoint=f"{job.checkpoint.path}/")
    wait_for_flow(rekindle, job)
    assert job.starts == [pid]
    job.tell("echo still here")
    second.wait_for("still here")
    second.stop()
    assert not alive(pid)


def test_another_name_for_the_same_checkpoint_makes_no_second_writer(rekindle, job):
    first = run(rekindle)
    pid = job.wait_for_start()
    first.kill()
    second = rekindle.spawn("run", "--checkpoint", "./checkpoint", "--", "./job.sh")
    wait_until(lambda: second.code is not None or job.tell("echo still here") or "still here" in second.stdout)
    assert job.starts == [pid]


def test_a_lost_checkpoint_holds_the_restart_until_it_is_back(rekindle, job):
    process = run(rekindle)
    pid = job.wait_for_start()
    wait_for_flow(rekindle, job)
    job.checkpoint.lose()
    kill(pid)
    assert "checkpoint" in rekindle.wait_for_state("held")["reason"]
    assert job.starts == [pid]
    job.checkpoint.restore()
    job.wait_for_start(2)
    assert process.code is None


def test_no_checkpoint_needs_first_run(rekindle, job):
    shutil.rmtree(job.checkpoint.path)
    refused = run(rekindle).wait()
    assert refused.code == 1
    assert "--first-run" in refused.stderr
    assert not job.starts
    run(rekindle, "--first-run")
    job.wait_for_start()


def test_first_run_does_not_excuse_a_checkpoint_that_was_lost(rekindle, job):
    process = run(rekindle, "--first-run")
    job.wait_for_start()
    wait_for_flow(rekindle, job)
    process.stop()
    job.checkpoint.lose()
    assert run(rekindle, "--first-run").wait().code == 1
    assert len(job.starts) == 1


def test_stop_and_resume_need_no_configuration(rekindle, job):
    run(rekindle)
    pid = job.wait_for_start()
    rekindle.run("stop", "orders", expect=0)
    assert not alive(pid)
    assert rekindle.status()["state"] == "paused"
    rekindle.run("resume", "orders", expect=0)
    job.wait_for_start(2)


def test_a_missing_program_is_refused(rekindle, job):
    process = run(rekindle, command=["no-such-program"]).wait()
    assert process.code == 1
    assert "no program `no-such-program`" in process.stderr


def test_cluster_mode_is_bad_usage(rekindle, job):
    process = run(rekindle, command=["spark-submit", "--deploy-mode", "cluster", "job.py"]).wait()
    assert process.code == 2
    assert "--deploy-mode client" in process.stderr


def test_a_hangup_is_answered_and_changes_nothing(rekindle, job):
    process = run(rekindle)
    pid = job.wait_for_start()
    process.signal(signal.SIGHUP)
    process.wait_for("still supervised")
    assert alive(pid)
    kill(pid)
    job.wait_for_start(2)


def test_the_output_loses_its_secrets_and_nothing_else(rekindle, job):
    harmless = b"\x1b[31mred\x1b[0m\n10%\r20%\r\nLatin-1 \xe9, a NUL \0 and\n\n" + b"long " * 40000 + b"\n"
    (rekindle.folder / "said").write_bytes(harmless + b"url?sig=abcdef123456&x=1\r\nlast password=hunter2hunter2")
    with (rekindle.folder / "copied").open("wb") as copied:
        rekindle.run("run", "--checkpoint", "checkpoint", "--", "cat", "said", stdout=copied, expect=0)
    expected = harmless + b"url?sig=[redacted]&x=1\r\nlast password=[redacted]"
    assert (rekindle.folder / "copied").read_bytes() == expected


def test_an_unfinished_line_shows_and_so_does_an_emptied_log(rekindle, job):
    process = run(rekindle)
    job.wait_for_start()
    job.tell("printf 'a long prompt with no end: '")
    process.wait_for("no end: ")
    job.tell(f": >{rekindle.state_dir}/orders.log; echo afresh")
    process.wait_for("afresh")


@pytest.mark.slow
def test_a_part_of_the_log_that_was_freed_is_passed_over(rekindle, job):
    job.begin_with("echo before; truncate -s 1T /dev/stdout; echo after; exit 0")
    assert run(rekindle).wait().stdout.replace("\0", "") == "before\nafter\n"


def test_a_reader_that_stalls_loses_nothing_and_holds_up_nothing(rekindle, job):
    process = rekindle.spawn("run", "--checkpoint", "checkpoint", "--", "./job.sh", stdout=subprocess.PIPE)
    job.wait_for_start()
    job.tell("seq 100000; kill -KILL $$")
    job.wait_for_start(2)
    with process.popen.stdout as pipe:
        assert [int(pipe.readline()) for _ in range(100000)] == list(range(1, 100001))


def test_a_place_on_a_cluster_is_not_taken_for_a_folder_here(rekindle, job):
    process = run(rekindle, "--first-run", checkpoint="dbfs:/mnt/orders").wait()
    assert (process.code, "only from inside the cluster" in process.stderr, job.starts) == (2, True, [])


@pytest.mark.parametrize("text", ["", '{"jobs": {"ord', "[]"])
def test_a_damaged_list_of_jobs_is_not_taken_for_none(rekindle, job, text):
    rekindle.state_dir.mkdir()
    (rekindle.state_dir / "runs.json").write_text(text)
    for process in (rekindle.run("status"), run(rekindle).wait()):
        assert (process.code, "runs.json is damaged" in process.stderr) == (3, True)
