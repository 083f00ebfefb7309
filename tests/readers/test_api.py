import json
import subprocess
import urllib.request

import pytest

# A cursor or a URL may fit its schema and still mean nothing, and is then rightly refused.
CHECKS = ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]


@pytest.fixture
def site(archive, binary, env, tmp_path):
    command = [binary, "serve", "--archive", archive, "--listen", "127.0.0.1:0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path, env=env) as server:
        yield json.loads(server.stdout.readline())["listening"]
        server.terminate()


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return json.load(response)


def schemathesis(document, site, folder, env, *flags):
    row = fetch(f"{site}api/v1/endpoints")["items"][0]
    (folder / "openapi.json").write_text(json.dumps(document))
    # Half of the look-ups name something that exists, so that their answers are checked too.
    known = {"id": row["endpoint_id"], "url": row["url"], "entry": 1}
    settings = [f"dictionaries.{name}.values = [{json.dumps(it)}]" for name, it in known.items()]
    settings += [
        f'parameters.{name} = {{ dictionary = "{name}", probability = 0.5 }}' for name in known
    ]
    (folder / "schemathesis.toml").write_text("\n".join(settings))
    command = ["schemathesis", "run", "openapi.json", "--url", f"{site}api/v1", *flags]
    command += ["--seed", "402"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)


def test_the_api_keeps_to_its_document(site, tmp_path, env):
    document = fetch(f"{site}api/v1/openapi.json")
    ran = schemathesis(document, site, tmp_path, env, *CHECKS, "--max-examples", "25")
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_a_document_that_promises_more_is_caught(site, tmp_path, env):
    document = fetch(f"{site}api/v1/openapi.json")
    document["components"]["schemas"]["Observation"]["required"].append("never_sent")
    flags = ["--include-path", "/endpoints", "--phases", "fuzzing", "--max-examples", "20"]
    ran = schemathesis(document, site, tmp_path, env, *flags)
    assert ran.returncode == 1
    assert "never_sent" in ran.stdout
