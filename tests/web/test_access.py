import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from fastapi import Request, Response
from sqlalchemy import select

from advice_ledger import ConflictError, InvalidValueError, NotFoundError
from advice_ledger.ledger.tokens import Credentials
from advice_ledger.store.tables.service import sign_ins, tokens
from advice_ledger.web import access
from advice_ledger.web.guards import MAX_BODY_BYTES
from tests.support.builders import a_recommendation
from tests.support.serving import as_batch, bearer, client_for, problem

RECORDS, GRADES = "/api/v1/records", "/api/v1/grades"


def browser_for(ledger, **options):
    """A client with the least of sign-in pages."""
    client = client_for(ledger, **options)

    @client.app.post("/in")
    def sign_in(request: Request, response: Response, typed: str):
        access.sign_in(request, response, typed)

    @client.app.post("/out")
    def sign_out(request: Request, response: Response):
        access.sign_out(request, response)

    return client


def author_of_a_write(client, ledger, id_="r1", **options):
    client.post(RECORDS, json=as_batch(a_recommendation(id=id_)), **options).raise_for_status()
    return ledger.revisions("recommendation", id_)[0].recorded_by


def test_every_route_but_health_needs_a_token_and_every_write_the_write_scope(sqlite_ledger):
    client, reader = client_for(sqlite_ledger, needs_tokens=True), bearer(sqlite_ledger.create_token("bi"))
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    routes = [(method, re.sub(r"\{\w+\}", "x", path)) for path in paths for method in paths[path]]
    routes.remove(("get", "/api/health"))

    anonymous = {problem(client.request(method, path, json={})) for method, path in routes}
    reading = {
        problem(client.post(path, json={}, headers=reader)) for method, path in routes if method != "get"
    }

    assert (anonymous, reading) == ({(401, "unauthorized")}, {(403, "forbidden")})
    assert client.get(GRADES).headers["www-authenticate"] == "Bearer"
    assert client.get(GRADES, headers=reader).status_code == client.get("/api/health").status_code == 200


def test_a_write_records_its_token_until_that_is_revoked(ledger):
    client, token = client_for(ledger, needs_tokens=True), ledger.create_token("job", scope="write")

    assert author_of_a_write(client, ledger, headers=bearer(token)) == "job"
    assert (ledger.revoke_token("job"), ledger.revoke_token("job")) == (True, False)
    assert client.get(GRADES, headers=bearer(token)).status_code == 401


def test_a_name_has_one_live_token_and_can_be_given_a_new_one(ledger):
    ledger.create_token("job")
    with pytest.raises(ConflictError, match="already a token named 'job'"):
        ledger.create_token("job", scope="write")
    with pytest.raises(NotFoundError, match="did you mean 'job'"):
        ledger.revoke_token("jobs")

    ledger.revoke_token("job")
    ledger.create_token("job", scope="write")

    assert [(each.scope, each.revoked_at is None) for each in ledger.tokens()] == [
        ("read", False),
        ("write", True),
    ]


def test_the_database_holds_no_secret_that_would_let_anyone_in(ledger, engine):
    token, browser = ledger.create_token("ana"), browser_for(ledger, needs_tokens=True)
    browser.post("/in", params={"typed": token.secret})
    (key,) = browser.cookies.values()

    with engine.connect() as connection:
        stored = repr([connection.execute(select(table)).one() for table in (tokens, sign_ins)])

    assert token.secret not in stored + key + repr(token)
    assert key not in stored


def test_a_sign_in_ends_with_signing_out_or_with_its_token(ledger):
    token = ledger.create_token("ana", scope="write")
    browser = browser_for(ledger, needs_tokens=True, base_url="https://ledger.example")
    assert browser.post("/in", params={"typed": "alt_wrong"}).status_code == 422

    cookie = browser.post("/in", params={"typed": f" {token.secret}\n"}).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(cookie.split("; "))
    assert author_of_a_write(browser, ledger) == "ana"

    browser.post("/out")
    assert browser.get(GRADES, headers={"Cookie": cookie.partition(";")[0]}).status_code == 401
    browser.post("/in", params={"typed": token.secret})
    assert browser.get(GRADES).status_code == 200
    ledger.revoke_token("ana")
    assert browser.get(GRADES).status_code == 401


def test_a_sign_in_lasts_two_weeks(ledger):
    def after(days):
        return Credentials(replace(ledger._context, now=lambda: datetime.now(UTC) + timedelta(days=days)))

    key = after(0).sign_in(ledger.create_token("ana").secret)

    assert (after(13).signed_in_as(key).name, after(15).signed_in_as(key)) == ("ana", None)


def test_on_loopback_a_write_records_the_name_given_or_else_the_servers(sqlite_ledger):
    browser = browser_for(sqlite_ledger.acting_as("server"))
    assert author_of_a_write(browser, sqlite_ledger) == "server"

    browser.post("/in", params={"typed": "Zoë; <b>"})

    assert author_of_a_write(browser, sqlite_ledger, "r2") == "Zoë; <b>"
    assert browser.get(GRADES, headers={"Authorization": "Bearer alt_wrong"}).status_code == 401


def test_a_name_alone_lets_nobody_in_where_tokens_are_needed(sqlite_ledger):
    local = browser_for(sqlite_ledger)
    local.post("/in", params={"typed": "ana"})
    shared = client_for(sqlite_ledger, needs_tokens=True)
    shared.cookies = local.cookies

    page = shared.get("/?tab=a%26b")

    assert (page.status_code, page.headers["location"]) == (303, "/sign-in?next=%2F%3Ftab%3Da%2526b")


def test_signing_in_leads_only_to_a_page_of_this_site():
    elsewhere = [
        None,
        "",
        "https://other.example",
        "//other.example",
        "/\\other.example",
        "/\t/other.example",
    ]

    assert {access.local_path(target) for target in elsewhere} == {"/"}
    assert access.local_path("/decisions?verdict=holding") == "/decisions?verdict=holding"


def test_only_loopback_names_and_allowed_ones_are_answered(sqlite_ledger):
    names = [
        "localhost:8000",
        "127.0.0.1",
        "[::1]:8000",
        "Ledger.example",
        "localhost.other.example",
        "a@localhost",
        "",
    ]

    def answered(**options):
        client = client_for(sqlite_ledger, **options)
        return [
            name for name in names if client.get("/api/health", headers={"Host": name}).status_code != 400
        ]

    assert answered() == names[:3]
    assert answered(hosts=["ledger.example"]) == answered(hosts=["LEDGER.example:443", "::2"]) == names[:4]
    assert answered(needs_tokens=True) == names[:5]
    assert client_for(sqlite_ledger, hosts=["ledger.example"]).get(GRADES).status_code == 401
    with pytest.raises(InvalidValueError, match="an allowed host must look like"):
        client_for(sqlite_ledger, hosts=["https://ledger.example/"])


def test_a_page_of_another_site_cannot_write(sqlite_ledger):
    client = client_for(sqlite_ledger)
    foreign = [{"Origin": each} for each in ("https://other.example", "http://localhost:3000", "null")]
    foreign += [{"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}]
    own = [{}, {"Origin": "http://localhost"}, {"Sec-Fetch-Site": "same-origin"}]

    assert {problem(client.post("/api/v1/regrade", headers=each)) for each in foreign} == {
        (403, "cross_site")
    }
    assert {client.post("/sign-in", headers=each).status_code for each in foreign} == {403}
    assert {client.post("/api/v1/regrade", headers=each).status_code for each in own} == {200}


def test_a_body_may_reach_its_limit_but_not_pass_it_even_in_chunks(sqlite_ledger):
    client = client_for(sqlite_ledger)
    client.headers["Content-Type"] = "application/json"
    full = json.dumps({}).ljust(MAX_BODY_BYTES).encode()

    chunked = client.post(RECORDS, content=iter([full, b" "]))

    assert "content-length" not in chunked.request.headers
    assert problem(chunked) == problem(client.post(RECORDS, content=full + b" ")) == (413, "too_large")
    assert client.post(RECORDS, content=full).status_code == 200


def test_every_answer_forbids_inline_and_foreign_content(sqlite_ledger):
    client = client_for(sqlite_ledger)

    @client.app.get("/api/crash")
    def crash():
        raise RuntimeError("a private detail")

    client._transport.raise_server_exceptions = False
    answers = [client.get(path) for path in ("/", "/api/health", "/docs", "/api/crash")]

    assert [each.status_code for each in answers] == [200, 200, 404, 500]
    assert "private" not in answers[-1].text
    for answer in answers:
        directives = dict(
            each.split(maxsplit=1) for each in answer.headers["content-security-policy"].split(";")
        )
        assert directives["default-src"] == directives["frame-ancestors"] == "'none'"
        assert set(directives.values()) == {"'none'", "'self'"}
        assert answer.headers["x-content-type-options"] == "nosniff"


def test_tokens_are_managed_from_the_command_line(cli, ledger):
    secret = cli("token", "create", "ana", "--scope", "write").stdout.strip()
    client = client_for(ledger, needs_tokens=True)

    assert author_of_a_write(client, ledger, headers={"Authorization": f"Bearer {secret}"}) == "ana"
    assert cli.json("token", "revoke", "ana") == {"revoked": True}
    listing = cli("token", "list").stdout
    assert cli.json("token", "list")[0]["revoked_at"] in listing
    assert secret not in listing
