import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

FIXTURE = Path(__file__).parent.parent / "fixtures" / "archive-1"


@pytest.fixture
def archive(tmp_path):
    """A copy, because tests damage it and some commands write an index into it."""
    return shutil.copytree(FIXTURE, tmp_path / "archive")


@pytest.fixture
def binary():
    path = os.environ.get("TOLLSCOPE_BIN")
    if not path:
        pytest.fail("set TOLLSCOPE_BIN to the path of the tollscope binary", pytrace=False)
    return Path(path).resolve()


@pytest.fixture
def env():
    """The caller's settings must not filter an export, nor a proxy take traffic off loopback."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("TOLLSCOPE_") and not name.lower().endswith("_proxy")
    }


@pytest.fixture
def export(archive, binary, env, tmp_path):
    def run(kind):
        out = tmp_path / f"export.{'warc.gz' if kind == 'warc' else kind}"
        flags = ["--archive", archive, "--format", kind, "--out", out]
        command = [binary, "export", *flags]
        subprocess.run(command, check=True, cwd=tmp_path, env=env, timeout=60)
        return out

    return run


@pytest.fixture
def rows(export):
    return [json.loads(line) for line in export("jsonl").read_bytes().splitlines()]
