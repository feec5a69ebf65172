"""Log advice, decisions and outcomes, and find out whether the advice worked."""

__version__ = "0.1.0"
