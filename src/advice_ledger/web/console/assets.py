"""The static files. They are served from memory by name, so a request never becomes a path."""

import hashlib
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

from advice_ledger.files.pages.rendering import STYLESHEET
from advice_ledger.web.access import public

router = APIRouter()

_FOLDER = files(__package__) / "static"
_ASSETS = {
    "console.css": (STYLESHEET.encode(), "text/css"),
    "console.js": ((_FOLDER / "console.js").read_bytes(), "text/javascript"),
    "review.css": ((_FOLDER / "review.css").read_bytes(), "text/css"),
    "review.js": ((_FOLDER / "review.js").read_bytes(), "text/javascript"),
    "icon.svg": ((_FOLDER / "icon.svg").read_bytes(), "image/svg+xml"),
}
_VERSION = hashlib.sha256(b"".join(content for content, _ in _ASSETS.values())).hexdigest()[:12]


def asset_url(name: str) -> str:
    return f"/static/{name}?v={_VERSION}"


@router.get("/static/{name}")
@public
async def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    content, media_type = _ASSETS[name]
    return Response(content, media_type=media_type, headers={"Cache-Control": "max-age=31536000, immutable"})
