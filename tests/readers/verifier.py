"""Verify a tollscope archive: python verifier.py DIR

Written from docs/archive-format.md, without the Rust source, to show that the page is enough.
It follows steps 1 to 7 of "Verifying", and of step 8 checks that each named capture exists.
It stops at the first problem, and holds each decompressed file in memory.
"""

import hashlib
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

Json = dict[str, Any]

CAPTURES = "captures.warc.zst"
LIST = "list.jsonl.zst"
DIFFERENCE = "list-difference.jsonl.zst"
ROWS = "rows.jsonl.zst"
KINDS = {"key", "tick", "gap", "correction", "offload", "filing"}
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]*")
SIGNATURE = re.compile(rb'\{"signature":"([0-9a-f]{128})"\}\n')


class Problem(Exception):
    """The first fault found, as `place: what is wrong`."""


@dataclass(frozen=True)
class Entry:
    folder: Path
    seal_bytes: bytes
    seal: Json
    files: dict[str, Json]
    record: Json


@contextmanager
def at(place: Path) -> Iterator[None]:
    """Blame `place` for a failed check, and for input too malformed to check."""
    try:
        yield
    except InvalidSignature as error:
        raise Problem(f"{place}: bad signature") from error
    except OSError as error:
        raise Problem(f"{place}: {error.strerror}") from error
    except (ValueError, zstandard.ZstdError) as error:
        raise Problem(f"{place}: {error}") from error
    except (LookupError, TypeError, RecursionError) as error:
        raise Problem(f"{place}: malformed: {error!r}") from error


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def decompress(data: bytes) -> bytes:
    # Frame by frame, because the streaming reader accepts a last frame that is cut short.
    parts = []
    while data:
        frame = zstandard.ZstdDecompressor().decompressobj()
        parts.append(frame.decompress(data))
        require(frame.eof, "ends inside a zstd frame")
        data = frame.unused_data
    return b"".join(parts)


def json_lines(data: bytes, kind: str) -> list[Json]:
    require(data.endswith(b"\n"), "does not end in a line feed")
    lines: list[Json] = [json.loads(line.decode()) for line in data[:-1].split(b"\n")]
    require(lines[0]["format"] == f"tollscope-{kind}", f"is not a tollscope-{kind}")
    versions = (1, 2) if kind == "record" else (1,)
    require(lines[0]["version"] in versions, f"unknown version {lines[0]['version']}")
    return lines


def read_file(folder: Path, files: dict[str, Json], name: str) -> bytes:
    """The only way to an entry's content, so that nothing unsealed is believed."""
    require(name in files, "is not listed in the seal")
    data = (folder / name).read_bytes()
    require(len(data) == files[name]["bytes"], "length differs from the seal")
    require(sha256(data) == files[name]["sha256"], "digest differs from the seal")
    return data


def read_entry(folder: Path, number: int) -> Entry:
    """Steps 1 and 2."""
    with at(folder / "seal.json"):
        raw = (folder / "seal.json").read_bytes()
        statement, feed, rest = raw.partition(b"\n")
        [seal] = json_lines(statement + feed, "seal")
        signature = SIGNATURE.fullmatch(rest)
        if signature is None:
            raise ValueError("is not a statement and a signature")
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(seal["key"]))
        key.verify(bytes.fromhex(signature[1].decode()), statement + feed)
        require(seal["sequence"] == number, f"is the seal of entry {seal['sequence']}")
        files = {file["name"]: file for file in seal["files"]}
        require(len(files) == len(seal["files"]), "lists a file twice")
        require(all(map(NAME.fullmatch, files)), "lists a name that is not allowed")
    with at(folder / "record.json"):
        [record] = json_lines(read_file(folder, files, "record.json"), "record")
        require(record["kind"] in KINDS, f"unknown kind {record['kind']!r}")
    return Entry(folder, raw, seal, files, record)


def read_chain(chain: Path) -> list[Entry]:
    """Steps 1 to 3."""
    with at(chain):
        names = sorted(
            path.name for path in chain.iterdir() if re.fullmatch(r"[0-9]{8}", path.name)
        )
        require(names, "has no entries")
        for number, name in enumerate(names):
            require(name == f"{number:08}", f"expected {number:08}, found {name}")
    entries = [read_entry(chain / name, number) for number, name in enumerate(names)]
    with at(entries[0].folder / "record.json"):
        require(entries[0].record["kind"] == "key", "is not a key record")
        key, previous = entries[0].record["key"], None
    for entry in entries:
        with at(entry.folder / "seal.json"):
            require(entry.seal["previous"] == previous, "does not follow the seal before it")
            require(entry.seal["key"] == key, "is not signed by the key in force")
        previous = sha256(entry.seal_bytes)
        with at(entry.folder / "record.json"):
            if entry.record["kind"] == "key":
                key = entry.record["key"]
    return entries


def check_files(entries: list[Entry]) -> None:
    """Step 5."""
    offloaded: set[int] = set()
    # Newest first: an offload excuses only the entries before it.
    for entry in reversed(entries):
        with at(entry.folder):
            present = {path.name for path in entry.folder.iterdir()}
        for name in sorted(present - entry.files.keys() - {"seal.json"}):
            with at(entry.folder / name):
                require(name.startswith("."), "is not listed in the seal")
        for name in entry.files:
            if name in present or name != CAPTURES or entry.seal["sequence"] not in offloaded:
                with at(entry.folder / name):
                    read_file(entry.folder, entry.files, name)
        with at(entry.folder / "record.json"):
            if entry.record["kind"] == "offload":
                offloaded.update(entry.record["entries"])


def whole_list(claim: Json, holder: Entry, entries: list[Entry]) -> list[bytes]:
    """The lines of the list that `holder` holds, each with its line feed."""
    differences = claim.get("differences", 0)
    name = DIFFERENCE if differences else LIST
    with at(holder.folder / name):
        data = decompress(read_file(holder.folder, holder.files, name))
        first, *steps = json_lines(data, "list-difference" if differences else "list")
        lines = [line + b"\n" for line in data[:-1].split(b"\n")]
        if not differences:
            return lines
        base = first["base"]
        require(0 <= base["entry"] < holder.seal["sequence"], "its base is not in an earlier entry")
        require(base.get("differences", 0) == differences - 1, "its base has another depth")
        stamp, *before = whole_list(base, entries[base["entry"]], entries)
        after, used = [stamp], 0
        for step, line in zip(steps, lines[1:], strict=True):
            if step.keys() in ({"keep"}, {"drop"}):
                [count] = step.values()
                require(count >= 1, "has an empty step")
                if "keep" in step:
                    after += before[used : used + count]
                used += count
            else:
                after.append(line)
        require(used == len(before), "does not use up its base exactly")
        return after


def check_list(entry: Entry, entries: list[Entry]) -> list[Json]:
    """Step 6. Returns the targets."""
    with at(entry.folder / "record.json"):
        claim = (entry.record["plan"] if entry.record["kind"] == "tick" else entry.record)["list"]
        number = entry.seal["sequence"] if claim["entry"] is None else claim["entry"]
        require(0 <= number <= entry.seal["sequence"], "its list is not in an earlier entry")
        data = b"".join(whole_list(claim, entries[number], entries))
        targets = json_lines(data, "list")[1:]
        require(sha256(data) == claim["sha256"], "its list has another digest")
        require(len(targets) == claim["targets"], f"its list has {len(targets)} targets")
    return targets


def count_captures(warc: bytes) -> int:
    """Count from the events, since a capture that failed early has no record of its own."""
    stream, count = io.BytesIO(warc), 0
    while version := stream.readline():
        require(version == b"WARC/1.1\r\n", "expected a WARC 1.1 record")
        headers = {}
        while (line := stream.readline()) != b"\r\n":
            name, colon, value = line.partition(b":")
            require(colon, "a WARC header has no colon")
            headers[name.lower()] = value.strip()
        block = stream.read(min(int(headers[b"content-length"]), len(warc)))
        require(stream.read(4) == b"\r\n\r\n", "a WARC record is cut short")
        if headers[b"warc-type"] == b"metadata":
            event = json.loads(block)
            if event["event"] != "skipped":
                end = count + len(event["captures"])
                require(event["numbers"] == [count, end], f"numbering breaks at capture {count}")
                count = end
    return count


def check_rows(entry: Entry, targets: list[Json]) -> None:
    """Step 7, and the first half of step 8."""
    captures = None
    with at(entry.folder / CAPTURES):
        require(CAPTURES in entry.files, "is not listed in the seal")
        if (entry.folder / CAPTURES).exists():
            captures = count_captures(decompress(read_file(entry.folder, entry.files, CAPTURES)))
    with at(entry.folder / ROWS):
        rows = json_lines(decompress(read_file(entry.folder, entry.files, ROWS)), "rows")[1:]
        covered = [0] * len(targets)
        for line, row in enumerate(rows, start=2):
            start, end = row["range"] if "range" in row else (row["target"], row["target"] + 1)
            require(0 <= start < end <= len(targets), f"line {line} is outside the list")
            if "range" not in row:
                same = row["endpoint_id"] == targets[start]["endpoint_id"]
                require(same, f"line {line} names another endpoint than place {start}")
            for place in range(start, end):
                covered[place] += 1
            for number in row["captures"]:
                exists = captures is None or number in range(captures)
                require(exists, f"line {line} names capture {number}, which does not exist")
        for place, times in enumerate(covered):
            require(times == 1, f"place {place} has {times} rows")
    with at(entry.folder / "record.json"):
        require(entry.record["tally"]["rows"] == len(targets), f"tally.rows is not {len(targets)}")


def verify(archive: Path) -> int:
    """Return the number of entries, or raise Problem."""
    # Read first, so that a running collector cannot put it ahead of the chain that we list.
    with at(archive / "latest-seal.json"):
        latest = (archive / "latest-seal.json").read_bytes()
    entries = read_chain(archive / "chain")
    with at(archive / "latest-seal.json"):
        require(any(latest == entry.seal_bytes for entry in entries), "is no seal of the chain")
    check_files(entries)
    for entry in entries:
        if entry.record["kind"] in ("tick", "gap"):
            targets = check_list(entry, entries)
            if entry.record["kind"] == "tick":
                check_rows(entry, targets)
    return len(entries)


def main() -> int:
    if len(sys.argv) != 2:
        print("usage: python verifier.py DIR", file=sys.stderr)
        return 2
    try:
        print(f"ok: {verify(Path(sys.argv[1]))} entries")
    except Problem as problem:
        print(problem, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
