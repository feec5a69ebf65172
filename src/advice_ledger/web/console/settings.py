"""The page where people say what a check means and costs."""

from http import HTTPStatus

from fastapi import APIRouter, Response

from advice_ledger.analysis.effect.settings import CheckMeaning, meaning_in
from advice_ledger.errors import InvalidValueError
from advice_ledger.ledger.refresh import keep_answers
from advice_ledger.web.access import Writing
from advice_ledger.web.console.forms import Form, Posted
from advice_ledger.web.console.rendering import Page, see

router = APIRouter()


@router.get("/settings")
def settings(page: Page, check: str = "") -> Response:
    """With no `check`, the settings are those that every check starts from."""
    return _show(page, check, None)


@router.post("/settings")
def save_settings(ledger: Writing, page: Page, posted: Posted, check: str = "") -> Response:
    form = Form(posted, CheckMeaning)
    try:
        if not form.problems:
            changes = {name: form.values.get(name) for name in form.options if name in posted}
            ledger.settings.set(changes, check_key=check or None)
            keep_answers(ledger)
            return see("/")
    except InvalidValueError as error:
        form.refuse(error)
    return _show(page, check, form)


def _show(page: Page, check: str, refused: Form | None) -> Response:
    stored = page.ledger.settings.show()
    own = stored.overrides.get(check, {}) if check else stored.common
    return page.show(
        "settings.html",
        status=refused.status if refused else HTTPStatus.OK,
        check=check,
        form=refused or Form(own, CheckMeaning),
        common=Form(meaning_in(stored.common) if check else {}, CheckMeaning),
        stored=stored,
    )
