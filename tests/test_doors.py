"""One question gets one answer, from Python, the command line, the API, the console and MCP."""

import asyncio
import html
import re
from operator import attrgetter
from typing import NamedTuple

import pytest

from advice_ledger import JudgmentPair, Ledger, LedgerError
from advice_ledger.mcp.server import LedgerServer
from advice_ledger.results import to_plain
from tests.conftest import Cli
from tests.gate.support import FRAUD
from tests.support.builders import a_holding_log, a_recommendation
from tests.support.serving import client_for


class Question(NamedTuple):
    """A door with `None` does not offer it. The API, the console and MCP take the method's own arguments."""

    method: str
    arguments: dict
    command: str
    route: str
    page: str | None = None
    tool: str | None = None


def about_pairs(method, flags, **arguments):
    return Question(method, arguments, f"{method} {flags}", f"/{method}", f"/{method}", method)


def about_grades(flags, **arguments):
    return Question("grades", arguments, f"grades {flags}", "/grades", "/decisions", "list_grades")


def about_the_queue(flags, **arguments):
    return Question(
        "reviews.queue", arguments, f"review queue {flags}", "/reviews/queue", "/review", "review_queue"
    )


def about_advice(method, flags, page=None, **arguments):
    name = method.replace("_", "-")
    return Question(method, arguments, f"{name} {flags}", f"/{name}", page, "answers" * (method == "answers"))


REFUSED = [
    about_pairs("compare", "v1 v3", first="v1", second="v3"),
    about_pairs("compare", "v1 v1", first="v1", second="v1"),
    about_pairs("accuracy", "--by colour", by="colour"),
    about_pairs(
        "divergence", "--since 2026-02-01 --until 2026-01-01", since="2026-02-01", until="2026-01-01"
    ),
    about_pairs("calibration", "--since soon", since="soon"),
    about_advice("answers", "nocheck", checks=["nocheck"]),
    about_advice("answers", "--by nokey", "/", by="nokey"),
    about_advice("effect", "--by nokey", "/effects", by="nokey"),
    about_advice("effect", "--cost-per-adoption 5", "/effects", cost_per_adoption=5),
    about_advice("track_record", "nobody", groups=["nobody"]),
    about_the_queue("--policy nopolicy", policy="nopolicy"),
    about_the_queue("--sample nosample", sample="nosample"),
    Question(
        "answer_history",
        {"checks": ["x"]},
        "answers x --history",
        "/answers/history",
        "/answer-history?check=x",
    ),
    Question("gate.rulings", {"policy": "fruad"}, "gate rulings --policy fruad", "/gate/rulings", "/gate"),
    Question(
        "gate.ruling", {"ruling_id": "x"}, "gate explain x", "/gate/rulings/x", "/ruling?id=x", "get_ruling"
    ),
    Question("history", {"decision_id": "x"}, "history x", "/history/x", "/decision?id=x", "history"),
    Question("trials.result", {"name": "x"}, "trial result x", "/trials/x"),
]
ANSWERED = [
    *(about_pairs(method, "") for method in ("accuracy", "divergence", "calibration")),
    *(
        about_pairs(method, "--source v3", source="v3")
        for method in ("accuracy", "divergence", "calibration")
    ),
    about_pairs("compare", "v1 v2", first="v1", second="v2"),
    about_grades(""),
    about_grades("--check nocheck", check_key="nocheck"),
    about_the_queue(""),
    about_the_queue("--source v3", source="v3"),
    about_advice("answers", "", "/"),
    about_advice("effect", "--by site", "/effects", by="site"),
    about_advice("effect", "--by check", "/effects", by="check"),
    about_advice("rank", "--by check --now 2026-06-01", "/track-records", by="check", now="2026-06-01"),
    Question(
        "calibration",
        {"settings": {"now": "2026-01-01"}},
        *about_pairs("calibration", "--now 2026-01-01")[2:],
    ),
]


class Doors:
    def __init__(self, ledger, url):
        self.ledger, self.cli, self.web = ledger, Cli(url), client_for(ledger)
        self._mcp = LedgerServer(ledger)

    def python(self, asked):
        return attrgetter(asked.method)(self.ledger)(**asked.arguments)

    def api(self, asked):
        return self.web.get(f"/api/v1{asked.route}", params=None if "/x" in asked.route else flat(asked))

    def console(self, asked):
        page = self.web.get(asked.page, params=None if "?" in asked.page else flat(asked))
        return page.status_code, html.unescape(re.sub("<[^>]+>", "", page.text.replace("code>", "x>`")))

    def mcp(self, asked):
        return asyncio.run(self._mcp.call_tool(asked.tool, flat(asked))).structured_content


def flat(asked):
    return asked.arguments.get("settings", asked.arguments)


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    """The doors hold no SQL, so one database will do."""
    url = f"sqlite:///{tmp_path_factory.mktemp('doors') / 'ledger.db'}"
    with Ledger.open(url) as ledger:
        ledger.add(a_recommendation(metadata={"site": "north"}), *a_holding_log()[1:])
        for source in ("v1", "v2"):
            call = {"source": source, "engine_judgment": "a", "confidence": 0.9}
            ledger.add(*(JudgmentPair(**call, human_judgment=word) for word in ("a", "a", "b", None)))
        ledger.gate.save_policy("fraud", FRAUD)
        ledger.regrade()
        yield Doors(ledger, url)


@pytest.mark.parametrize("asked", REFUSED, ids=attrgetter("command"))
def test_every_door_refuses_in_the_same_words(doors, asked):
    with pytest.raises(LedgerError) as refusal:
        doors.python(asked)
    code, message, answer = refusal.value.code, str(refusal.value), doors.api(asked)

    assert doors.cli(*asked.command.split(), exit_code=1).stderr == f"Error: {message}\n"
    assert (answer.json()["code"], answer.json()["detail"]) == (code, message)
    if asked.tool:
        assert doors.mcp(asked)["error"].items() >= {"code": code, "message": message}.items()
    if asked.page:
        status, text = doors.console(asked)
        # A form calls its fields by their labels, so only the end of a sentence is the same.
        assert (status, message[-12:] in text) == (answer.status_code, True)


@pytest.mark.parametrize("asked", ANSWERED, ids=attrgetter("command"))
def test_every_door_gives_the_same_answer_and_warnings(doors, asked):
    def unwrapped(plain):
        return plain["items"] if isinstance(found, list) else plain

    found = to_plain(doors.python(asked))
    warnings = [] if isinstance(found, list) else found.get("warnings", [])

    assert doors.cli.json(*asked.command.split()) == unwrapped(doors.api(asked).json()) == found
    if asked.tool and isinstance(found, list):
        assert len(doors.mcp(asked)["items"]) == len(found)
    elif asked.tool:
        told = doors.mcp(asked)
        assert all(told.get(key) == found.get(key) for key in ("overall", "difference", "items", "warnings"))
    status, text = doors.console(asked)
    printed = doors.cli(*asked.command.split()).output
    assert status == 200
    assert all(each["message"] in printed and each["message"] in text for each in warnings)


def test_the_end_of_a_window_that_was_not_given_is_pointed_out(doors):
    def codes(**settings):
        return {each.code for each in doors.ledger.calibration({"now": "2026-01-01", **settings}).warnings}

    assert ("now_ignored" in codes(), "now_ignored" in codes(window_days=7)) == (True, False)


def test_every_door_points_out_a_blind_rule_for_a_mistyped_group(doors):
    rule = {"group": "Refunds", "blind": True}

    (warning,) = doors.ledger.reviews.configure(**rule).warnings
    page = doors.web.post("/review/team", data={"scope": "group", "name": "Refunds", "blind": "True"})

    assert doors.web.post("/api/v1/reviews/rules", json=rule).json()["warnings"] == [warning.to_dict()]
    assert warning.message in doors.cli("review", "configure", "--group", "Refunds", "--blind").stderr
    assert warning.message in html.unescape(page.text)


def test_the_overview_does_not_say_that_an_uncertified_policy_which_acts_holds_every_call(doors):
    assert doors.ledger.gate.policy("fraud").hold_reason is None
    assert "It acts, but its settings promise no error rate." in doors.web.get("/").text
