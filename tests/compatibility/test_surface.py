import dataclasses
import enum
import inspect
import re
import subprocess
import sys
import typing
from datetime import datetime
from pathlib import Path

import advice_ledger
from advice_ledger import CalibrationSettings, CalibrationSettingsDict, Period
from advice_ledger.results import Result
from advice_ledger.values import public_fields
from tests.compatibility.keywords import KEYWORDS, add_keywords, lacking
from tests.compatibility.surface import exported, fields_of, members_of, pinned, surface


def test_the_public_surface_is_exactly_what_was_promised():
    promised, current = set(pinned()), set(surface())

    assert sorted(promised - current) == [], "users' programs rely on these"
    assert sorted(current - promised) == [], "if these are for ever, run: make pin"


def annotations_of(thing, hidden=()):
    if isinstance(thing, property):
        thing = thing.fget
    if not inspect.isclass(thing):
        yield from (
            hint for name, hint in getattr(thing, "__annotations__", {}).items() if name not in hidden
        )
        return
    yield from fields_of(thing).values()
    if dataclasses.is_dataclass(thing) or issubclass(thing, Exception):
        hidden = getattr(thing, "__dataclass_fields__", {}).keys() - fields_of(thing).keys()
        yield from annotations_of(thing.__init__, hidden)
    for _, member in members_of(thing):
        yield from annotations_of(member)


def parts_of(annotation):
    yield annotation
    if typing.get_origin(annotation) is typing.Unpack:  # users pass its keywords, and never hold the dict
        annotation = [*fields_of(*typing.get_args(annotation)).values()]
    for argument in annotation if isinstance(annotation, list) else typing.get_args(annotation):
        yield from parts_of(argument)


def everything_met():
    return [
        part for thing in exported().values() for each in annotations_of(thing) for part in parts_of(each)
    ]


def test_every_type_that_a_user_meets_can_be_imported():
    ours = {each for each in everything_met() if inspect.isclass(each) and "advice_ledger" in each.__module__}
    public = {each for each in exported().values() if inspect.isclass(each)}

    assert len(ours) > 100
    assert sorted(f"{each.__module__}.{each.__name__}" for each in ours - public) == []


def test_a_results_private_field_is_in_no_output_and_no_other_module_reads_it():
    results = [each for each in exported().values() if inspect.isclass(each) and issubclass(each, Result)]
    private = {(each, name) for each in results for name in each.__dataclass_fields__ if name[0] == "_"}
    read = re.compile(rf"(?<!self)\.({'|'.join(name for _, name in private)})\b")
    modules = Path(advice_ledger.__file__).parent.rglob("*.py")

    assert private
    assert [name for each, name in private if name in public_fields(each)] == []
    assert [path.name for path in modules if read.search(path.read_text())] == []


def test_no_public_name_is_defined_in_the_store():
    assert [name for name, each in exported().items() if ".store." in getattr(each, "__module__", "")] == []


def test_each_word_of_an_enum_type_checks_as_text():
    unions = [typing.get_args(each) for each in everything_met() if typing.get_origin(each) is typing.Union]
    pairs = [
        (words, typing.get_args(spelt))
        for words, spelt, *_ in unions
        if isinstance(words, enum.EnumType) and typing.get_origin(spelt) is typing.Literal
    ]

    assert len(pairs) > 15
    assert [word for words, spelt in pairs for word in words if word.value not in spelt] == []


def test_a_dict_of_settings_has_the_keys_of_its_class():
    public = exported()
    dicts = [name for name in public if name.endswith("SettingsDict")]

    assert len(dicts) > 10
    for name in dicts:
        assert fields_of(public[name]).keys() == fields_of(public[name.removesuffix("Dict")]).keys(), name


def test_type_checkers_know_every_option():
    assert [line for each in KEYWORDS for line in lacking(*each)] == [], "run: make pin"


def test_pinning_gives_a_new_option_its_type_in_the_keywords():
    @dataclasses.dataclass(frozen=True)
    class Settings(CalibrationSettings):
        keys: tuple[str, ...] = ()
        start: datetime | None = None
        period: Period = Period.DAY

    source = add_keywords(
        "class Keywords(TypedDict):\n    a: int\n\n\nb = 1\n",
        "Keywords",
        lacking(CalibrationSettingsDict, Settings),
    )

    assert source.splitlines()[1:6] == [
        "    a: int",
        "    keys: Sequence[str] | None",
        "    start: InstantLike | None",
        "    period: Period | Literal['day', 'week', 'month'] | None",
        "",
    ]


def test_the_pure_functions_and_help_load_no_database_library():
    program = (
        "import sys, advice_ledger.cli; from advice_ledger import grade_decision, measure_calibration;"
        "sys.exit('sqlalchemy' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
