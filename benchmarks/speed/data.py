"""A seeded log as a plant would export it: in time order, so that each series is scattered through the file."""

import random
from datetime import UTC, datetime, timedelta

READINGS_PER_DECISION = 100
CHECKS = ("vibration", "temperature", "pressure", "leak-test")
START = datetime(2026, 1, 1, tzinfo=UTC)


def series_key(number):
    return f"machine-{number // len(CHECKS):06}", CHECKS[number % len(CHECKS)]


def write_log(folder, decisions):
    draw = random.Random(0)
    decided_on = [draw.randint(30, 70) for _ in range(decisions)]
    keys = [",".join(series_key(number)) for number in range(decisions)]
    with (folder / "recommendations.csv").open("w") as stream:
        stream.write("id,subject_id,check_key\n")
        stream.writelines(f"rec-{number:06},{key}\n" for number, key in enumerate(keys))
    with (folder / "decisions.csv").open("w") as stream:
        stream.write("id,recommendation_id,status,decided_at\n")
        for number, day in enumerate(decided_on):
            status = draw.choice(("adopted", "dismissed"))
            stream.write(f"dec-{number:06},rec-{number:06},{status},{START + timedelta(days=day):%FT%TZ}\n")
    with (folder / "observations.csv").open("w") as stream:
        stream.write("id,subject_id,check_key,observed_at,state,exposed\n")
        for day in range(READINGS_PER_DECISION):
            date = f"{START + timedelta(days=day):%F}"
            for position, number in enumerate(draw.sample(range(decisions), decisions)):
                second, after = position * 86_399 // decisions + 1, day >= decided_on[number]
                instant = f"{date}T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}Z"
                state = "bad" if draw.random() < (0.03 if after else 0.3) else "good"
                exposed = "true" if after and draw.random() < 0.9 else "false"
                stream.write(
                    f"obs-{day * decisions + position:09},{keys[number]},{instant},{state},{exposed}\n"
                )
