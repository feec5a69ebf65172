from tests.compatibility.surface import PINNED, surface


def test_the_public_surface_is_exactly_what_was_promised():
    pinned, current = set(PINNED.read_text().splitlines()), set(surface())

    assert sorted(pinned - current) == [], "users' programs rely on these"
    assert sorted(current - pinned) == [], "if these are for ever, run: python -m tests.compatibility.surface"
