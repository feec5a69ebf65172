from datetime import UTC, datetime, timedelta

NOW = datetime(2026, 6, 1, tzinfo=UTC)
SCORING = {"posture": "skip", "half_life_days": 30, "saturation_runs": 4, "now": NOW}


def a_run(id="run", outcome="success", *, days_ago=0, **more):
    return {"id": id, "timestamp": (NOW - timedelta(days=days_ago)).isoformat(), "outcome": outcome, **more}


def history(outcomes):
    """Turn "ssf" into two successes and then a failure, a day apart and ending now."""
    return [
        a_run(f"run-{index}", "success" if letter == "s" else "failure", days_ago=len(outcomes) - 1 - index)
        for index, letter in enumerate(outcomes)
    ]


def ids(runs):
    return [run["id"] for run in runs]
