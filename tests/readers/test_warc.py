import base64
import gzip
import json
import subprocess
import sys
from collections import Counter

import pytest
from warcio.archiveiterator import ArchiveIterator

from verifier import CAPTURES, decompress


def stored(archive):
    paths = sorted(archive.glob(f"chain/*/{CAPTURES}"))
    return b"".join(decompress(path.read_bytes()) for path in paths)


@pytest.fixture(params=["exported", "stored"])
def warc(request, archive, tmp_path):
    if request.param == "exported":
        return request.getfixturevalue("export")("warc")
    path = tmp_path / "captures.warc"
    path.write_bytes(stored(archive))
    return path


@pytest.fixture
def records(warc):
    """Each record with its body, by id."""
    found = {}
    with warc.open("rb") as stream:
        for record in ArchiveIterator(stream):
            assert record.rec_headers.protocol == "WARC/1.1"
            assert record.rec_headers["WARC-Record-ID"] not in found
            found[record.rec_headers["WARC-Record-ID"]] = record, record.content_stream().read()
    return found


def test_record_counts(records):
    counts = Counter(record.rec_type for record, _ in records.values())
    assert counts == {"warcinfo": 4, "request": 86, "response": 86, "metadata": 100}


def test_each_response_is_paired_with_its_request(records):
    responses = {name: r for name, (r, _) in records.items() if r.rec_type == "response"}
    assert len(responses) == 86
    for name, response in responses.items():
        partner = response.rec_headers["WARC-Concurrent-To"]
        assert partner == name.replace(":response>", ":request>")
        request, _ = records[partner]
        # warcio parses a request line as if it were a status line.
        path = request.http_headers.statusline.split()[0]
        url = f"https://{request.http_headers['Host']}{path}"
        assert request.rec_headers["WARC-Target-URI"] == url
        assert response.rec_headers["WARC-Target-URI"] == url


def test_a_row_leads_to_the_challenge_that_it_quotes(records, rows):
    [row] = [row for row in rows if row["entry"] == 3 and "//weather." in row["url"]]
    ending = f":{row['tick_id']}:{row['captures'][0]}:response>"
    [response] = [record for name, (record, _) in records.items() if name.endswith(ending)]
    assert int(response.http_headers.get_statuscode()) == row["status"] == 402
    offer = json.loads(base64.b64decode(response.http_headers["PAYMENT-REQUIRED"]))["accepts"][0]
    quote = row["quotes"][0]
    assert (offer["amount"], offer["payTo"]) == (quote["amount"], quote["pay_to"])


def test_metadata_blocks_are_events(records):
    blocks = [body for record, body in records.values() if record.rec_type == "metadata"]
    events = {json.loads(block)["event"] for block in blocks}
    assert events == {"probed", "robots", "check", "skipped"}


def test_warcio_check_passes(warc):
    command = [sys.executable, "-m", "warcio.cli", "check", "--verbose", warc]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("WARC-Record-ID") == 276


def test_the_export_is_the_stored_bytes(archive, export):
    assert gzip.decompress(export("warc").read_bytes()) == stored(archive)
