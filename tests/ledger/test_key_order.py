import json

import pytest

from advice_ledger import JudgmentPair, Ledger
from tests.support.builders import a_recommendation

CASE = {
    "question": "Why?",
    "answers": [{"text": "So", "by": "a"}, {"by": "b", "text": "No"}],
    "id": {"z": 1, "a": 2},
}


def case_of(ledger, kind="pair"):
    (item,) = ledger.reviews.queue(kind=kind).items
    return json.dumps((item.pair or item.recommendation).metadata)


def test_a_case_keeps_its_authors_order_and_another_order_is_a_duplicate(ledger):
    def records(metadata):
        return JudgmentPair(id="p1", engine_judgment="a", metadata=metadata), a_recommendation(
            metadata=metadata
        )

    ledger.add(*records(CASE))

    assert ledger.add(*records(json.loads(json.dumps(CASE, sort_keys=True)))).duplicates == 2
    ledger.fill_in("p1", later_outcome="a")
    assert case_of(ledger) == case_of(ledger, "recommendation") == json.dumps(CASE)


@pytest.mark.parametrize(
    ("name", "written", "reordered", "expected"),
    [
        (
            "pairs.csv",
            "engine_judgment,question,blank,answer\nyes,Why?,,So\n",
            "answer,engine_judgment,question\nSo,yes,Why?\n",
            {"question": "Why?", "answer": "So"},
        ),
        (
            "pairs.jsonl",
            json.dumps({"engine_judgment": "yes", "metadata": CASE}),
            json.dumps({"engine_judgment": "yes", "metadata": CASE}, sort_keys=True),
            CASE,
        ),
    ],
)
def test_an_imported_case_keeps_the_files_order_which_is_no_part_of_its_id(
    cli, url, tmp_path, name, written, reordered, expected
):
    for text in (written, reordered):
        (tmp_path / name).write_text(text)
        cli("import", name)

    with Ledger.open(url) as ledger:
        assert case_of(ledger) == json.dumps(expected)
