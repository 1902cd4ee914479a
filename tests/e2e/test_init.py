"""`rekindle init`: from the address of a job's page to a checked configuration."""

import termios

import pytest

from harness import Scenario, wait_until
from harness.starting import Terminal, databricks_page, fabric_page, studio_page
from standin import faults

slow = pytest.mark.slow


def declare(**parameters):
    return [{"name": name, "default": value} for name, value in parameters.items()]


@pytest.fixture
def stream(cloud):
    """A live job whose parameters show its checkpoint, certificate and app."""
    stream = Scenario(cloud)
    stream.job.settings["parameters"] = declare(
        checkpointPath=stream.checkpoint.url, cert=stream.certificate.url, client_id=stream.app.client_id
    )
    stream.init = ["init", databricks_page(stream.job), "--graph-url", cloud.url]
    return stream.start()


def test_init_check_and_watch_reach_a_delivered_notification(cloud, rekindle, stream):
    done = rekindle.run(*stream.init, "--notify", f"slack={cloud.slack.url}", expect=0)
    assert "orders: safe to restart" in done.stdout
    assert cloud.slack.secret not in rekindle.config.read_text()
    assert (rekindle.folder / "slack.secret").stat().st_mode & 0o777 == 0o600
    checks = rekindle.run("check", "--json", expect=0).json["jobs"][0]["checks"]
    assert {"checkpoint", "certificate"} <= {check["name"] for check in checks}
    stream.assert_untouched()

    stream.run.fail("Connection reset")
    watch = rekindle.watch()
    stream.wait_for_start()
    watch.stop()
    wait_until(lambda: cloud.slack.messages, "a message")
    assert "orders" in str(cloud.slack.messages[0])


@slow
@pytest.mark.parametrize("page", ["/jobs/{}/runs/77?o=12", "/jobs/{}/", "/?o=12#job/{}/run/77", "/#job/{}"])
def test_each_form_of_a_databricks_address(cloud, rekindle, stream, page):
    address = "adb-12.7.azuredatabricks.net" + page.format(stream.job.id)
    rekindle.run("init", address, "--endpoint", cloud.url, "--certificate", "none", expect=0)
    assert f"job_id: {stream.job.id}\n" in rekindle.config.read_text()


@slow
@pytest.mark.parametrize("page", ["definition", "pipeline", "pipeline run", "batch", "pipeline's session"])
def test_each_page_of_synapse_studio(cloud, rekindle, page):
    checkpoint = cloud.adls.checkpoint("clicks")
    kind = "pipeline" if "pipeline" in page else page
    job = cloud.synapse.add_job(kind, "Clicks EU", pool="big", checkpoint=checkpoint)
    if kind == "pipeline":
        job.declared["checkpoint"] = {"type": "string", "defaultValue": checkpoint.url}
        run = job.start(ago=600)
    else:
        job.edits = {"args": ["--checkpoint", checkpoint.url]}
        run = job.start(ago=600, **job.edits)
    application = f"monitoring/sparkapplication/{run.livy.request['name'].replace(' ', '%20')}"
    address = {
        "definition": studio_page("authoring/analyze/sparkJobDefinitions/Clicks%20EU"),
        "pipeline": studio_page("authoring/orchestrate/pipeline/Clicks%20EU"),
        "pipeline run": studio_page(f"monitoring/pipelineruns/{run.id}"),
    }.get(page, studio_page(application, f"&livyId={run.livy.id}&sparkPoolName=big"))

    answer = rekindle.run("init", address, "--endpoint", cloud.url, "--json", expect=0).json
    assert answer["jobs"][0]["name"] == "clicks-eu"
    text = rekindle.config.read_text()
    assert f'pool: big\n      {kind}: "Clicks EU"\n' in text
    assert f"checkpoint: {checkpoint.url}\n" in text


@slow
def test_a_pool_that_the_pipeline_does_not_name_is_asked_for(cloud, rekindle):
    checkpoint = cloud.adls.checkpoint("clicks")
    cloud.synapse.add_job("pipeline", "clicks", checkpoint=checkpoint, activity_pool=None).start(ago=600)
    page = studio_page("authoring/orchestrate/pipeline/clicks")
    command = ["init", page, "--endpoint", cloud.url, "--checkpoint", checkpoint.url]
    assert "--set pool=" in rekindle.run(*command, expect=2).stderr
    rekindle.run(*command, "--set", "pool=pool1", expect=0)


@slow
@pytest.mark.parametrize(
    ("kind", "folder"),
    [("SparkJobDefinition", "sparkjobdefinitions"), ("Notebook", "synapsenotebooks"), ("DataPipeline", "pipelines")],
)
def test_each_item_of_fabric(cloud, rekindle, kind, folder):
    checkpoint = cloud.adls.checkpoint("sensors")
    item = cloud.fabric.add_item("Sensors", type=kind, checkpoint=checkpoint)
    item.saved_arguments = f'--title "two words" --checkpoint-dir "{checkpoint.url}"'
    item.start(ago=600)
    flags = [] if kind == "SparkJobDefinition" else ["--checkpoint", checkpoint.url, "--set", "run_as_caller=true"]
    done = rekindle.run("init", fabric_page(item, folder, "app.powerbi.com"), "--endpoint", cloud.url, *flags, expect=0)
    assert "sensors: safe" in done.stdout
    assert item.id in rekindle.config.read_text()


@slow
def test_an_address_that_names_no_job_says_where_to_look(cloud, rekindle):
    guid = "11111111-2222-3333-4444-555555555555"
    for address, advice in {
        f"{cloud.url}/elsewhere": "is not the page of a job",
        f"{cloud.url}/jobs/12x": "is not the page of a job",
        f"http://{cloud.host}/jobs/12": "not an https://",
        "https://adb-12.7.azuredatabricks.net/compute": "/jobs/NUMBER",
        f"https://app.powerbi.com/groups/{guid}/lakehouses/{guid}": "Open the item",
        studio_page("authoring/analyze/notebooks/scratch"): "Open the Spark job definition",
        studio_page("monitoring/sparkapplication/clicks"): "Put it in quotes",
    }.items():
        assert advice in rekindle.run("init", address, "--endpoint", cloud.url, expect=2).stderr
    assert not rekindle.config.exists()


A, B = "dbfs:/streams/a", "dbfs:/streams/b"


@slow
@pytest.mark.parametrize(
    ("parameters", "conf", "said"),
    [
        ({"checkpoint_a": A, "ckptB": B}, {}, f"1. {A} (checkpoint_a)\n  2. {B} (ckptB)"),
        ({}, {"spark.sql.streaming.checkpointLocation": A}, "the folder above"),
        ({"checkpoint": "dbfs:/{{job.name}}"}, {}, "only when the job runs"),
        ({"source": "dbfs:/checkpoints/other"}, {}, "only its value"),
        ({"checkpoint_interval": "10", "output": A}, {"spark.checkpoint.dir": B}, "show no checkpoint"),
        ({"checkpoint": A, "one": "https://v/certificates/a", "two": "https://v/certificates/b"}, {}, "--certificate"),
        ({"checkpoint": A, "vault_url": "https://v/", "cert_name": "a"}, {}, "https://v/certificates/a"),
    ],
)
def test_it_does_not_guess(cloud, rekindle, parameters, conf, said):
    job = cloud.databricks.add_job("orders", settings={"parameters": declare(**parameters)})
    job.settings["job_clusters"][0]["new_cluster"]["spark_conf"] = conf
    assert said in rekindle.run("init", databricks_page(job), expect=2).stderr
    assert not rekindle.config.exists()


@slow
def test_parameters_that_cannot_be_read_are_not_taken_for_none(cloud, rekindle, stream):
    cloud.inject("databricks.list_runs", faults.html(200))
    done = rekindle.run(*stream.init, "--checkpoint", stream.checkpoint.url, expect=3)
    assert "certificate could not be looked for" in done.stderr
    assert not rekindle.config.exists()


@slow
def test_it_asks_on_a_terminal(cloud, rekindle, stream):
    stream.job.settings["parameters"] = declare(old_checkpoint=A, checkpoint=stream.checkpoint.url)
    with Terminal(rekindle, *stream.init) as terminal:
        terminal.answer(f"2. {stream.checkpoint.url}", "3")
        terminal.answer("checkpointLocation", " 2 ")
        terminal.answer("certificate", stream.certificate.url)
        terminal.answer("client id", stream.app.client_id)
        terminal.answer("Where to send alerts", "pigeon")
        terminal.answer("Where to send alerts", "teams")
        terminal.answer("not shown", cloud.teams.url)
        assert terminal.process.wait().code == 0, terminal.screen
        assert cloud.teams.secret not in terminal.screen
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO
    assert A not in rekindle.config.read_text()
    assert "certificate: safe" in terminal.process.stdout
    rekindle.run("notify", expect=0)
    assert len(cloud.teams.messages) == 1


@slow
def test_the_end_of_input_writes_nothing(rekindle, stream):
    with Terminal(rekindle, *stream.init) as terminal:
        terminal.wait_for("Where to send alerts")
        terminal.type("\x04")
        assert terminal.process.wait().code == 2
    assert not rekindle.config.exists()


@slow
def test_secrets_are_written_as_references(cloud, rekindle, stream):
    token = cloud.databricks.token
    (rekindle.folder / "orders-token.secret").write_text("another's")
    (rekindle.folder / "teams.url").write_text(cloud.teams.url)
    flags = ["--set", f"token={token}", "--notify", "slack=env:SLACK", "--notify", "teams=file:teams.url"]
    rekindle.run(*stream.init, *flags, env={"SLACK": cloud.slack.url}, expect=0)
    text = rekindle.config.read_text()
    assert "token: {file: orders-token-2.secret}" in text
    assert "{env: SLACK}" in text
    assert f"{{file: {rekindle.folder}/teams.url}}" in text
    assert (rekindle.folder / "orders-token.secret").read_text() == "another's"


@slow
def test_a_second_job_shares_the_same_notifier_and_keeps_another_to_itself(cloud, rekindle, stream):
    rekindle.run(*stream.init, "--notify", f"webhook={cloud.webhook.url}", expect=0)
    for name, url, entries in [("second", cloud.webhook.url, 1), ("third", f"{cloud.url}/hooks/elsewhere/", 2)]:
        other = Scenario(cloud, name).start()
        flags = ["--checkpoint", other.checkpoint.url, "--notify", f"webhook={url}"]
        rekindle.run("init", databricks_page(other.job), *flags, expect=0)
        assert rekindle.config.read_text().count("- webhook:") == entries
    assert "jobs: [third]" in rekindle.config.read_text()


@slow
def test_a_sas_is_kept_out_of_the_file(rekindle, stream):
    sas = "sv=2022-11-02&sp=rl&sig=c2lnbmF0dXJl"
    done = rekindle.run(*stream.init, "--checkpoint", f"{stream.checkpoint.url}?{sas}", "--checkpoint", A)
    entries = f"- url: {stream.checkpoint.url}\n        sas: {{file: orders-sas.secret}}\n      - {A}\n"
    assert entries in rekindle.config.read_text()
    assert (rekindle.folder / "orders-sas.secret").read_text() == f"{sas}\n"
    assert "c2lnbmF0dXJl" not in done.output


@slow
def test_two_notifiers_of_one_kind_are_both_told(cloud, rekindle, stream):
    flags = ["--notify", f"webhook={cloud.webhook.url}", "--notify", f"webhook={cloud.webhook.url}?again"]
    rekindle.run(*stream.init, *flags, expect=0)
    assert rekindle.run("notify", expect=0).stdout == "webhook: sent.\nwebhook-2: sent.\n"


@slow
def test_a_program_is_found_from_where_init_was_run(rekindle, stream):
    (rekindle.folder / "etc").mkdir()
    (rekindle.folder / "tell.sh").write_text("#!/bin/sh\ncat > told\n")
    (rekindle.folder / "tell.sh").chmod(0o700)
    rekindle.run(*stream.init, "-c", "etc/my.yaml", "--notify", "exec=./tell.sh", "--certificate", "None", expect=0)
    rekindle.run("notify", "-c", "etc/my.yaml", expect=0)
    assert "test message" in (rekindle.folder / "etc/told").read_text()
