FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/advice-ledger \
    && /opt/advice-ledger/bin/pip install --no-cache-dir --constraint constraints.txt ".[web]"

FROM python:3.11-slim
COPY --from=build /opt/advice-ledger /opt/advice-ledger
ENV PATH="/opt/advice-ledger/bin:$PATH" PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --no-create-home ledger && install -d -o ledger /data
USER 10001
# Without ADVICE_LEDGER_URL, the SQLite file goes here. So does advice-ledger.toml.
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/api/health')"]
ENTRYPOINT ["advice-ledger"]
CMD ["serve", "--host", "0.0.0.0"]
