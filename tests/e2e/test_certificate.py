"""The certificate detector: what passes, what is refused, and what it cannot tell."""

import base64
import socket
import subprocess
import time

import pytest
from cryptography import x509

from harness import Certificate, Scenario
from standin import faults
from standin.pki import DAY, HOUR, rsa_key
from standin.vault import DENIALS

EXIT = {"safe": 0, "unsafe": 1, "unknown": 3}


def check(rekindle, verdict, *phrases):
    """Returns the certificate's check, which must have that verdict and say those things."""
    __tracebackhide__ = True
    (job,) = rekindle.run("check", "--json", expect=EXIT[verdict]).json["jobs"]
    (found,) = [each for each in job["checks"] if each["name"] == "certificate"]
    assert found["verdict"] == verdict
    said = " ".join(found["reasons"] + found["advice"] + found["warnings"])
    for phrase in phrases:
        assert phrase in said
    return found


def configure(rekindle, orders, certificate):
    rekindle.configure({"orders": orders.settings | {"certificate": certificate}})


def without_propagation(rekindle, orders):
    configure(rekindle, orders, orders.settings["certificate"] | {"propagation": "0s"})


def iso(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def make_current(orders, **dates):
    certificate = Certificate(**dates)
    orders.app.register(certificate)
    return orders.certificate.add_version(certificate)


def test_a_good_certificate_passes_on_public_reads_alone(cloud, rekindle, orders):
    certificate = orders.certificate.current.certificate
    found = check(rekindle, "safe", orders.app.client_id)
    assert (
        found["current"]
        == found["held"]
        == {"thumbprint": certificate.thumbprint, "ends_at": iso(certificate.not_after)}
    )
    assert found["warnings"] == []
    assert [request.route for request in cloud.requests("vault")] == ["vault.current"]
    assert {request.method for request in cloud.requests("vault") + cloud.requests("graph")} == {"GET"}
    assert not [request for request in cloud.log if request.path.startswith(("/secrets", "/keys"))]


DAMAGE = {
    "expired at": lambda orders: make_current(orders, ends_in=-HOUR),
    "not valid until": lambda orders: make_current(orders, starts_in=HOUR),
    "is disabled in Key Vault": lambda orders: setattr(make_current(orders), "enabled", False),
    "has not been issued": lambda orders: orders.certificate.begin_issuance(),
    "was not found": lambda orders: orders.cloud.vault.delete("orders"),
    "is not registered": lambda orders: orders.certificate.renew(),
    "registration that ended": lambda orders: setattr(orders.app.registrations[0], "ends_at", time.time() - HOUR),
    "registration that begins": lambda orders: setattr(orders.app.registrations[0], "starts_at", time.time() + HOUR),
    "is disabled in Entra": lambda orders: setattr(orders.app, "enabled", False),
    "There is no app": lambda orders: orders.cloud.entra.apps.pop(orders.app.client_id),
}


@pytest.mark.parametrize("reason", DAMAGE)
def test_a_bad_certificate_is_refused_and_the_run_is_left_alone(rekindle, orders, reason):
    DAMAGE[reason](orders)
    assert check(rekindle, "unsafe", reason)["advice"]
    assert reason in rekindle.run("restart", "orders", expect=1).output
    orders.assert_untouched()


def test_an_unreachable_vault_is_unknown_and_the_run_is_left_alone(rekindle, orders):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{deaf.getsockname()[1]}/certificates/orders"
        configure(rekindle, orders, {"url": url, "registration": "none"})
        assert "could not reach" in rekindle.run("restart", "orders", expect=3).output
    orders.assert_untouched()


def test_a_renewal_can_be_restarted_on_once_it_is_registered(rekindle, orders):
    renewed = orders.certificate.renew().certificate
    check(rekindle, "unsafe", renewed.thumbprint, f"az ad app credential reset --id {orders.app.client_id}", "--append")
    orders.app.register(renewed)
    without_propagation(rekindle, orders)
    rekindle.run("restart", "orders", expect=0)
    assert len(orders.job.starts) == 1
    assert check(rekindle, "safe")["held"]["thumbprint"] == renewed.thumbprint


def test_the_advice_for_a_pinned_version_registers_that_one(rekindle, orders):
    pinned = orders.certificate.renew()
    orders.certificate.renew()
    configure(rekindle, orders, orders.settings["certificate"] | {"url": f"{orders.certificate.url}/{pinned.id}"})
    found = check(rekindle, "unsafe", f"--version {pinned.id} --file {pinned.id}.pem", f"--cert @{pinned.id}.pem")
    assert "--keyvault" not in found["advice"][0]


def test_a_long_hold_says_that_it_is_cut_and_the_history_has_it_whole(rekindle, orders):
    orders.job.settings |= {"name": "n" * 150, "max_concurrent_runs": 0}
    orders.certificate.renew()
    orders.run.fail("STREAM_FAILED")
    rekindle.watch()
    reason = rekindle.wait_for_state("held")["reason"]
    assert reason.endswith("--append`. [Cut short: see `rekindle history`.]")
    assert "maximum concurrent runs to 1." in rekindle.run("history", "orders", expect=0).output


def test_dates_come_from_the_certificate_itself(rekindle, orders):
    make_current(orders, ends_in=-HOUR).attributes["exp"] = int(time.time()) + 100 * DAY
    check(rekindle, "unsafe", "expired at", "the certificate itself says")


def test_a_renewal_in_progress_changes_nothing(rekindle, orders):
    orders.certificate.pending = {"status": "inProgress"}
    check(rekindle, "safe")


def test_the_held_version_is_found_by_age_on_any_page(cloud, rekindle, orders):
    orders.certificate.versions[0].id = "f" * 32
    held = orders.certificate.add_version(Certificate(ends_in=9 * DAY), ago=DAY, id="8" * 32).certificate
    orders.app.register(held)
    for digit in "019":
        orders.certificate.add_version(Certificate(), ago=20 * DAY, id=digit * 32)
    orders.certificate.renew(register_on=orders.app)
    without_propagation(rekindle, orders)
    found = check(rekindle, "safe", "still holds an older certificate")
    assert found["held"] == {"thumbprint": held.thumbprint, "ends_at": iso(held.not_after)}
    assert len(cloud.requests("vault.versions")) == 3


@pytest.mark.parametrize("fault", [faults.answer(200, {"value": [], "nextLink": None}), faults.answer(403)])
def test_no_verdict_rests_on_the_list_of_versions(cloud, rekindle, orders, fault):
    orders.certificate.renew(register_on=orders.app)
    cloud.inject("vault.versions", fault)
    without_propagation(rekindle, orders)
    assert "held" not in check(rekindle, "safe")


def test_a_url_with_a_version_checks_that_version(rekindle, orders):
    old = make_current(orders, ends_in=-HOUR)
    orders.certificate.renew(register_on=orders.app)
    configure(rekindle, orders, {"url": f"{orders.certificate.url}/{old.id}", "registration": "none"})
    check(rekindle, "unsafe", "expired at", "names one version")


@pytest.mark.parametrize("denial", DENIALS)
def test_a_denial_is_unknown_and_names_the_role(cloud, rekindle, orders, denial):
    cloud.vault.denial = denial
    check(rekindle, "unknown", denial, cloud.entra.watchdog.client_id, "https://vault.azure.net", "Key Vault Reader")


@pytest.mark.parametrize("service", ["vault", "graph"])
@pytest.mark.parametrize(
    "fault",
    [faults.answer(401), faults.throttle(120), faults.html(404), faults.answer(404), faults.answer(200, {})],
    ids=["401", "429", "page", "bare 404", "empty object"],
)
def test_an_error_never_means_missing_or_unregistered(cloud, rekindle, orders, service, fault):
    cloud.inject(service, fault)
    check(rekindle, "unknown")


def test_a_certificate_that_does_not_parse_is_unknown(cloud, rekindle, orders):
    cloud.inject("vault.current", faults.rewrite(lambda body: body.update(cer=body["cer"][:400])))
    check(rekindle, "unknown", "no certificate that can be read")


def test_graph_without_the_permission_is_unknown_unless_switched_off(cloud, rekindle, orders):
    cloud.graph.may_read_all = False
    check(rekindle, "unknown", "Application.Read.All")
    configure(rekindle, orders, orders.settings["certificate"] | {"registration": "none"})
    check(rekindle, "safe", "was not checked")


@pytest.mark.parametrize(
    ("identifier", "shows_key", "verdict"),
    [
        (lambda certificate: "0" * 40, True, "safe"),
        (lambda certificate: certificate.thumbprint.lower(), False, "safe"),
        (lambda certificate: base64.b64encode(certificate.sha1).decode(), False, "safe"),
        (lambda certificate: "0" * 40, False, "unsafe"),
        (lambda certificate: base64.b64encode(b"a twenty-letter name").decode(), False, "unknown"),
        (lambda certificate: None, False, "unknown"),
    ],
    ids=["key", "hex", "base64", "another", "label", "null"],
)
def test_a_registration_is_known_by_its_key_or_else_its_identifier(rekindle, orders, identifier, shows_key, verdict):
    renewed = orders.certificate.renew().certificate
    orders.app.register(renewed, identifier=identifier(renewed), shows_key=shows_key)
    without_propagation(rekindle, orders)
    check(rekindle, verdict)


def test_an_identifier_does_not_outweigh_the_key(rekindle, orders):
    orders.app.registrations[0].identifier = orders.certificate.renew().certificate.thumbprint
    check(rekindle, "unsafe", "is not registered")


@pytest.mark.parametrize("key", ["AAAA", "MAQFAAUA", "MIIDBTCCAe2g"], ids=["no DER", "two parts", "cut off"])
def test_a_key_that_is_no_certificate_proves_nothing(cloud, rekindle, orders, key):
    def garble(app):
        for credential in app["keyCredentials"]:
            credential.update(key=key, customKeyIdentifier=None)

    cloud.inject("graph", faults.rewrite(garble))
    check(rekindle, "unknown", "neither its key nor its thumbprint")


def test_an_app_of_another_tenant_is_known_only_by_its_service_principal(rekindle, orders):
    orders.app.in_home_tenant = False
    check(rekindle, "unknown", "another tenant")
    orders.app.register(orders.certificate.current.certificate, on="servicePrincipal")
    check(rekindle, "safe")


def test_a_registration_that_ends_first_is_the_deadline(rekindle, orders):
    orders.app.registrations[0].ends_at = end = int(time.time()) + 2 * DAY
    assert check(rekindle, "safe", "registration ends in")["held"]["ends_at"] == iso(end)


def test_jobs_on_one_certificate_share_their_reads(cloud, rekindle, orders):
    shared = {"certificate": orders.settings["certificate"]}
    rekindle.configure({f"job{n}": Scenario(cloud, f"job{n}").start().settings | shared for n in range(6)})
    rekindle.run("check", expect=0)
    assert len(cloud.requests("vault")) == 1
    assert len(cloud.requests("graph")) == 2


def with_old_ciphers(leaf, issuer):
    command = ["openssl", "pkcs12", "-export", "-legacy", "-passout", "pass:"]
    return subprocess.run(command, input=leaf.key_pem + leaf.pem, capture_output=True, check=True).stdout


FILES = {
    "pem": lambda leaf, issuer: leaf.pem,
    "chain, issuer first": lambda leaf, issuer: issuer.pem + leaf.pem,
    "with its key": lambda leaf, issuer: Certificate(key=rsa_key(1)).pem + leaf.key_pem + leaf.pem,
    "from Windows": lambda leaf, issuer: b"\xef\xbb\xbf" + leaf.pem.replace(b"\n", b"\r\n"),
    "der": lambda leaf, issuer: leaf.der,
    "pkcs12": lambda leaf, issuer: leaf.pkcs12(),
    "pkcs12 in base64": lambda leaf, issuer: base64.encodebytes(leaf.pkcs12()),
    "pkcs12 with RC2": with_old_ciphers,
}


@pytest.mark.parametrize("form", FILES)
def test_a_file_gives_the_same_answer_in_any_form(rekindle, orders, form):
    issuer = Certificate("issuer", key=rsa_key(1), extensions=[x509.BasicConstraints(ca=True, path_length=None)])
    leaf = Certificate(issuer=issuer)
    orders.app.register(leaf)
    (rekindle.folder / "job.cert").write_bytes(FILES[form](leaf, issuer))
    configure(rekindle, orders, {"url": "job.cert", "client_id": orders.app.client_id, "propagation": "0s"})
    assert check(rekindle, "safe", "is registered")["current"]["thumbprint"] == leaf.thumbprint


@pytest.mark.parametrize(
    ("content", "verdict", "reason"),
    [
        (lambda: None, "unsafe", "does not exist"),
        (lambda: Certificate(ends_in=-HOUR).pem, "unsafe", "expired at"),
        (lambda: b"", "unknown", "holds no certificate"),
        (lambda: Certificate().key_pem, "unknown", "holds no certificate"),
        (lambda: Certificate().pem + Certificate().pem[:500], "unknown", "cut off"),
        (lambda: Certificate().pem + Certificate(key=rsa_key(1)).key_pem, "unknown", "belongs to none"),
        (lambda: bytes(2 << 20), "unknown", "larger than the limit"),
    ],
    ids=["missing", "expired", "empty", "key alone", "cut off", "wrong key", "huge"],
)
def test_a_bad_file_names_its_fault(rekindle, orders, content, verdict, reason):
    if (data := content()) is not None:
        (rekindle.folder / "job.pem").write_bytes(data)
    configure(rekindle, orders, "job.pem")
    check(rekindle, verdict, reason)


def test_a_protected_file_needs_its_password(cloud, rekindle, orders):
    cloud.secrets.add("open sésame")
    (rekindle.folder / "job.pfx").write_bytes(Certificate().pkcs12("open sésame"))
    (rekindle.folder / "password").write_text("open sésame\n")
    configure(rekindle, orders, "job.pfx")
    check(rekindle, "unknown", "protected by a password")
    configure(rekindle, orders, {"url": "job.pfx", "password": "something else"})
    check(rekindle, "unknown", "does not open")
    configure(rekindle, orders, {"url": "job.pfx", "password": {"file": "password"}})
    check(rekindle, "safe")


@pytest.mark.parametrize(
    ("path", "options", "reason"),
    [
        ("/certificates/orders", {}, "registration: none"),
        ("/certificates/orders", {"client_id": "orders')/x"}, "GUID"),
        ("/keys/orders", {"registration": "none"}, "/certificates/orders"),
        ("/secrets/orders", {"registration": "sign"}, "needs a certificate in Key Vault"),
        ("/certificates/orders/policy", {"registration": "none"}, "not a certificate's URL"),
        ("", {"registration": "none"}, "not a certificate's URL"),
    ],
)
def test_wrong_options_are_refused_before_any_request(cloud, rekindle, orders, path, options, reason):
    configure(rekindle, orders, {"url": cloud.url + path, **options})
    assert reason in rekindle.run("check", expect=2).output
    assert not cloud.log
