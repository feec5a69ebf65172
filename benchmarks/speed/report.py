"""One line for each figure, beside its target."""


def ratio(name, ours, theirs, *, at_most=None):
    _line(name, f"{_time(ours)} against {_time(theirs)}", ours / theirs, "times as long", at_most=at_most)


def speed_up(name, ours, theirs, *, at_least=None):
    _line(name, f"{_time(ours)} against {_time(theirs)}", theirs / ours, "times as fast", at_least=at_least)


def memory(name, megabytes):
    _line(name, "", megabytes, "MB", at_most=200)


def plain(name, seconds):
    print(f"  {name:<52}{_time(seconds)}", flush=True)


def _line(name, detail, figure, unit, *, at_most=None, at_least=None):
    target = ""
    if at_most is not None:
        target = f"at most {at_most}: {'met' if figure <= at_most else 'MISSED'}"
    elif at_least is not None:
        target = f"at least {at_least}: {'met' if figure >= at_least else 'MISSED'}"
    print(f"  {name:<52}{detail:<28}{figure:8.3f} {unit:<15}{target}", flush=True)


def _time(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
