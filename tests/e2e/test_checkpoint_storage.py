"""A checkpoint on ADLS: paging, errors that must not read as "missing", and a writer that moves between requests."""

import json
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from standin import faults


@pytest.fixture
def checkpoint(cloud):
    return cloud.adls.checkpoint("orders")


def inspect(rekindle, checkpoint, expect):
    return rekindle.run("checkpoint", checkpoint.url, "--json", expect=expect).json


def error(status, code):
    return faults.answer(status, {"error": {"code": code, "message": "No."}}, {"x-ms-error-code": code})


def listing(folder):
    return lambda request: request.query.get("directory") == f"orders/{folder}"


def with_headers(headers):
    return lambda request, proceed: replace(reply := proceed(), headers=reply.headers | headers)


NO_ANSWERS = {
    "denied": error(403, "AuthorizationPermissionMismatch"),
    "wrong account": error(404, "ResourceNotFound"),
    "bare 404": faults.answer(404),
    "missing, but not a 404": error(400, "PathNotFound"),
    "404 page": faults.html(404),
    "sign-in page": faults.html(),
    "empty reply": faults.answer(200),
    "empty object": faults.answer(200, {}),
    "no content": faults.answer(204),
}


@pytest.mark.parametrize("fault", NO_ANSWERS)
@pytest.mark.parametrize("route", ["adls.list", "adls.read"])
def test_a_storage_error_is_never_missing(cloud, rekindle, checkpoint, route, fault):
    cloud.inject(route, NO_ANSWERS[fault])
    report = inspect(rekindle, checkpoint, 3)
    assert report["verdict"] == "unknown"
    assert "127.0.0.1" in report["reasons"][0]


@pytest.mark.slow
def test_replies_that_are_always_cut_off_could_not_tell(cloud, rekindle, checkpoint):
    cloud.inject("adls.read", faults.cut_off())
    assert inspect(rekindle, checkpoint, 3)["verdict"] == "unknown"


def test_passing_errors_are_ridden_out(cloud, rekindle, checkpoint):
    busy = cloud.inject("adls.list", error(503, "ServerBusy"), times=1)
    cut = cloud.inject("adls.read", faults.cut_off(), times=1)
    assert inspect(rekindle, checkpoint, 0)["committed"] == 2
    assert busy.hits == cut.hits == 1


def test_a_file_shorter_than_listed_is_not_called_corrupt(cloud, rekindle, checkpoint):
    cloud.inject("adls.read", lambda request, proceed: replace(reply := proceed(), body=reply.body[:9]))
    assert "was listed with 45 bytes, but had 9" in inspect(rekindle, checkpoint, 3)["reasons"][0]


def test_a_denial_names_the_role(cloud, rekindle, checkpoint):
    cloud.adls.denial = "AuthorizationPermissionMismatch"
    assert "Storage Blob Data Reader" in inspect(rekindle, checkpoint, 3)["reasons"][0]


def test_a_sink_that_cannot_be_read_is_not_an_empty_one(cloud, rekindle, checkpoint):
    said = rekindle.run("checkpoint", checkpoint.url, "--sink", cloud.adls.url("out", "lost"), expect=3).stdout
    assert "the sink's log could not be read" in said


def test_a_missing_container_is_named(cloud, rekindle):
    refusal = rekindle.run("checkpoint", cloud.adls.url("orders", "chekpoints"), expect=1)
    assert "no container named 'chekpoints'" in refusal.stdout


def test_every_page_is_read_even_after_an_empty_one(cloud, rekindle, checkpoint):
    checkpoint.advance(118)
    cloud.adls.page_size = 7
    cloud.inject("adls.list", faults.rewrite(lambda page: page["paths"].clear()), times=1, when=listing("offsets"))
    checkpoint.write("offsets/0", "on the page that is emptied")
    report = inspect(rekindle, checkpoint, 0)
    assert (report["planned"], report["committed"]) == (120, 120)
    assert len(cloud.requests("adls.list")) > 30


@pytest.mark.parametrize("fault", [error(404, "PathNotFound"), faults.html()], ids=["gone", "page"])
def test_half_a_listing_is_no_listing(cloud, rekindle, checkpoint, fault):
    cloud.adls.page_size = 2
    cloud.inject("adls.list", fault, when=lambda request: "continuation" in request.query)
    inspect(rekindle, checkpoint, 3)


@pytest.mark.parametrize(
    "text",
    [
        '{"paths":[',
        '{"paths":[ENTRY',
        '{"paths":[ENTRY,',
        '{"paths":[ENTRY]',
        '{"paths":[ENTRY,]}',
        '{"paths":[ENTRY ENTRY]}',
        '{"paths":[ENTRY],}',
        '{"paths":[ENTRY]}}',
        '{"paths":[ENTRY]}\0',
        '{"paths":[ENTRY],"more":',
        '{"paths":null}',
        '{"other":{"paths":[ENTRY]}}',
        '"paths":[ENTRY]}',
        "[ENTRY]",
    ],
)
def test_a_page_that_is_not_whole_json_is_no_listing(cloud, rekindle, checkpoint, text):
    page = text.replace("ENTRY", '{"name":"orders/commits/0","contentLength":"29"}').encode()
    cloud.inject("adls.list", faults.answer(200, page), when=listing("commits"))
    assert "is cut off or is not a listing" in inspect(rekindle, checkpoint, 3)["reasons"][0]


def test_a_page_may_be_laid_out_in_any_way_and_have_other_members(cloud, rekindle, checkpoint):
    def lay_out(request, proceed):
        reply = proceed()
        page = {"before": {"paths": []}, **reply.body, "after": ["]}"]}
        return replace(reply, body=f"\ufeff{json.dumps(page, indent=2, separators=(' , ', ' : '))}\r\n".encode())

    cloud.inject("adls.list", lay_out, when=listing("commits"))
    assert inspect(rekindle, checkpoint, 0)["committed"] == 2


def test_a_page_that_leads_to_itself_ends_the_listing(cloud, rekindle, checkpoint):
    cloud.inject("adls.list", faults.answer(200, {"paths": []}, {"x-ms-continuation": "again"}))
    assert "broke off" in inspect(rekindle, checkpoint, 3)["reasons"][0]


def test_real_numbers_and_booleans_are_understood(cloud, rekindle, checkpoint):
    def retype(page):
        for entry in page["paths"]:
            entry.update(contentLength=int(entry["contentLength"]), isDirectory="isDirectory" in entry)

    (checkpoint.path / "commits/9").mkdir()
    cloud.inject("adls.list", faults.rewrite(retype))
    assert inspect(rekindle, checkpoint, 0)["committed"] == 2


def test_a_checkpoint_at_the_root_of_its_container(cloud, rekindle):
    assert inspect(rekindle, cloud.adls.checkpoint("", filesystem="own"), 0)["committed"] == 2


def test_a_healthy_checkpoint_takes_seven_reads_and_no_write(cloud, rekindle, checkpoint):
    inspect(rekindle, checkpoint, 0)
    assert [request.method for request in cloud.requests("adls")] == ["GET"] * 7


def test_ages_go_by_the_clock_of_the_store(cloud, rekindle, checkpoint):
    cloud.inject("adls", with_headers({"Date": formatdate(time.time() + 3.5 * 3600, usegmt=True)}))
    assert "batch 2, 3h" in rekindle.run("checkpoint", checkpoint.url, expect=0).stdout


def test_a_writer_between_the_listings_does_not_put_commits_ahead(cloud, rekindle, checkpoint):
    cloud.inject("adls.list", faults.after(checkpoint.advance))
    report = inspect(rekindle, checkpoint, 0)
    assert report["planned"] > report["committed"]


def test_a_file_purged_before_it_is_read_gets_a_second_look(cloud, rekindle, checkpoint):
    def move_on():
        checkpoint.advance(2)
        for name in ("offsets/1", "offsets/2", "commits/2"):
            (checkpoint.path / name).unlink()

    cloud.inject("adls.list", faults.after(move_on), times=1, when=listing("offsets"))
    assert inspect(rekindle, checkpoint, 0)["committed"] == 4


def test_an_entry_that_one_listing_missed_gets_a_second_look(cloud, rekindle, checkpoint):
    cloud.inject("adls.list", faults.rewrite(lambda page: page["paths"].pop(1)), times=1, when=listing("offsets"))
    assert inspect(rekindle, checkpoint, 0)["warnings"] == []
    assert sum(map(listing("offsets"), cloud.requests("adls.list"))) == 2


def test_trouble_that_never_holds_still_could_not_tell(cloud, rekindle, checkpoint):
    def move_on():
        checkpoint.advance(2)
        (checkpoint.path / f"commits/{checkpoint.newest() - 2}").unlink()

    cloud.inject("adls.list", faults.after(move_on), when=listing("offsets"))
    assert "changed during each of 4 looks" in inspect(rekindle, checkpoint, 3)["reasons"][0]
