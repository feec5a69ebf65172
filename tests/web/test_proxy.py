"""The server behind a real TLS proxy on loopback, set up as the manual says."""

import os
import shutil
import ssl
import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.support.console import a_pair
from tests.support.missing import missing
from tests.support.postgres import free_port
from tests.support.serving import eventually, serving

CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location / {{
            proxy_pass {site};
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-Proto $scheme;
        }}
    }}
}}
"""


@contextmanager
def behind_nginx(site, folder):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or missing("nginx")
    certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *certify.split(), *names], cwd=folder, check=True, capture_output=True)
    port = free_port()
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, site=site))
    trusting = ssl.create_default_context(cafile=folder / "cert.pem")
    with (
        subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy,
        httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trusting, trust_env=False) as client,
    ):

        def answers():
            with suppress(httpx.ConnectError):
                return client.get("/api/health")

        try:
            eventually(answers)
            yield client
        finally:
            proxy.terminate()


def test_signing_in_behind_tls_gives_a_secure_cookie_that_can_review(sqlite_ledger, tmp_path):
    sqlite_ledger.add(a_pair())
    typed = {"typed": sqlite_ledger.create_token("day", scope="write").secret}

    with serving(sqlite_ledger, hosts=["ledger.example.com"]) as site, behind_nginx(site, tmp_path) as client:
        client.headers.update({"Host": "ledger.example.com", "Origin": "https://ledger.example.com"})
        signed_in = client.post("/sign-in?next=/review", data=typed)
        reviewed = client.post("/review?item=pair:p1&revision=1", data={"action": "affirm"})
        plain = httpx.post(f"{site}/sign-in", data=typed, trust_env=False)

    assert {"Secure", "HttpOnly"} <= set(signed_in.headers["set-cookie"].split("; "))
    assert "Secure" not in plain.headers["set-cookie"]
    assert (signed_in.headers["location"], reviewed.status_code) == ("/review", 303)
    assert sqlite_ledger.reviews.recent()[0].event.recorded_by == "day"
