"""The console: server-rendered pages over the ledger."""

from html import escape

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse


def install(app: FastAPI) -> None:
    """Add the console's pages and static files to the app."""


def error_page(request: Request, status: int, message: str) -> HTMLResponse:
    return HTMLResponse(f"<!doctype html><title>Error {status}</title><p>{escape(message)}", status)
