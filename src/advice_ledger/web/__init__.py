"""The server: the HTTP API, and the console. It needs the `web` extra."""
