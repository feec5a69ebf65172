"""A team's own database, and the sync file that mirrors it."""

from pathlib import Path

from sqlalchemy import NullPool, create_engine, text

TABLES = {
    "advice": "id text, machine text, test text",
    "orders": "id text, advice text, status text, decided text",
    "inspections": "id integer, machine text, test text, day text, result text, applied integer, edit integer",
    "labels": "id text, engine text, person text",
}
QUERIES = {
    "recommendations": "SELECT id, machine AS subject_id, test AS check_key FROM advice",
    "decisions": "SELECT id, advice AS recommendation_id, status, decided AS decided_at FROM orders",
    "observations": (
        "SELECT id, machine AS subject_id, test AS check_key, day AS observed_at, result AS state, "
        "applied AS exposed FROM inspections"
    ),
    "pairs": "SELECT id, engine AS engine_judgment, person AS human_judgment FROM labels",
}


class Source:
    def __init__(self, url):
        self.url = url
        self.engine = create_engine(url, poolclass=NullPool)

    def run(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                connection.execute(text(statement))

    def sync(self, **tables):
        return {"name": "plant", "source": self.url, **tables}


class Plant(Source):
    def __init__(self, url):
        super().__init__(url)
        self.run(*(f"CREATE TABLE {name} ({columns})" for name, columns in TABLES.items()))

    def inspect(self, ids, machine="pump", result="bad", edit=0):
        rows = ", ".join(f"({id}, '{machine}', 'leak', '2026-02-01', '{result}', 1, {edit})" for id in ids)
        self.run(f"INSERT INTO inspections VALUES {rows}")

    def file(self, *kinds, path="plant.toml", top="", **keys):
        """Write a sync file in which each kind has these keys, and return its path."""
        lines = [f'source = "{self.url}"', top]
        for kind in kinds or ["observations"]:
            table = {"query": QUERIES[kind], "missing": "retract", **keys}
            lines += [f"[{kind}]", *(f"{key} = '''{value}'''" for key, value in table.items())]
        Path(path).write_text("\n".join(lines))
        return path
