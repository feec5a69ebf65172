"""What a merge has noticed, in words."""

from advice_ledger.store.bulk.lookalikes import IDENTITY
from advice_ledger.store.bulk.tally import Doubt, Tally
from advice_ledger.text import listed, plural

_DOUBTS = {
    Doubt.UNDONE: "the row replaces a correction or retraction that was made in the ledger",
    Doubt.EMPTIED: "a column with no value in any row has emptied a field; --drop would leave that field alone",
    Doubt.CALL_EMPTIED: (
        "its row has no call, so the stored call is now empty; if the rows are only labels, "
        "bring the calls back with import --update, and leave engine_judgment out of these rows"
    ),
    Doubt.NO_CALL: (
        "it has a label, but no call has its id; unless that call is still to come, "
        "check that the labels and the calls use the same ids"
    ),
    Doubt.STILL_RETRACTED: "it was retracted in the ledger, and stays so; `correct` reinstates it",
    Doubt.MAY_HAVE_MOVED: (
        "its id and time are now given under another subject or check; "
        "both count, so retract this one if the reading has moved"
    ),
    Doubt.KEPT: (
        "it was corrected or retracted in the ledger, and stays so until the source's row changes a value"
    ),
    Doubt.STILL_DECIDED: "it is gone from the source, but stays until its decisions are retracted",
    Doubt.RESPELT: (
        "the source now spells its key another way, so a new record replaces it, without any correction or "
        "retraction that was made in the ledger; to undo that, cast the column in the query"
    ),
    Doubt.MAY_BE_GONE: "it was not read, but stays, since it may be one of the rows that were left out",
}
_REPEATED = (
    "these pairs have no ids, and just the confidences of an earlier import's. If this is the same file with "
    "other flags, every call now counts twice, and figures will seem surer than they are: import it into a new ledger"
)
_FIELD_WORDS = {
    "subject_id": "subject",
    "check_key": "check",
    "recommendation_id": "recommendation",
    "observed_at": "time",
    "decided_at": "time",
    "judged_at": "time",
}


def merge_warnings(tally: Tally) -> list[str]:
    identity = {
        kind: listed(_FIELD_WORDS.get(name, name) for name in names) for kind, names in IDENTITY.items()
    }
    in_doubt = (
        f"{plural(tally.pairs_in_doubt, 'pair')} without ids equal stored ones and count as duplicates, and the "
        "others were added. If those were edited, old and new now both count; if all the rows are new cases, "
        "some are missing. Give the rows ids with --rename or --build, and import them into a new ledger"
    )
    return [
        *([in_doubt] if tally.pairs_in_doubt else []),
        *([_REPEATED] if tally.repeats_an_import else []),
        *(
            f"{kind} without an id cannot be corrected: an edited one is added, and the old one still counts"
            for kind in tally.uncorrectable
        ),
        *(
            f"new {kind} without ids look like edits: they have the {identity[kind]} of "
            f"{plural(count, f'stored {kind.noun}')}, and both old and new now count. "
            "If the new ones replace the old, run this import again with --update"
            for kind, count in tally.lookalikes.items()
        ),
        *(
            f"retracted {plural(count, f'earlier {kind.noun}')} without an id, "
            f"which rows with the same {identity[kind]} replace"
            for kind, count in tally.replaced.items()
        ),
        *(
            f"{name}{f' and {count - 1:,} more' if count > 1 else ''}: {_DOUBTS[doubt]}"
            for doubt, (count, name) in tally.doubts.items()
        ),
    ]
