"""What a check means and costs joins the JSON of the stored settings.

No table changes. The revision keeps out older releases, which would refuse those settings at every grade.
"""

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    pass
