"""Fails if the library breaks a program that was written against a release.

Usage: python3 .ci/semver.py COMMIT

cargo-semver-checks does not follow a re-export into another crate, and every item of `tollscope`
is one. So it is given the rustdoc JSON of all our crates, merged into one. It also compares no
types and few trait implementations, so `signatures` does.
"""

import copy
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Json = Any

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "semver"
FACADE = "tollscope"
# The keys under which rustdoc's JSON has an item's id, or a list of them.
ID_KEYS = {"id", "root", "items", "fields", "variants", "impls", "implementations", "tuple"}


def output(*command: str | Path, cwd: Path = ROOT) -> bytes:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout


def document(checkout: Path, target: Path) -> dict[str, Json]:
    """The rustdoc JSON of the library, without its default features, and of our crates under it."""
    options = ["--locked", "--no-default-features", f"--package={FACADE}"]
    tree = output("cargo", "tree", *options, "--edges=normal", "--prefix=none", cwd=checkout)
    packages = {line.split()[0] for line in tree.decode().splitlines() if line.startswith(FACADE)}
    options += [f"--package={package}" for package in sorted(packages)]
    flags = "-Zunstable-options --output-format=json --cap-lints=allow"
    flags += " --document-private-items --document-hidden-items"
    subprocess.run(
        ["cargo", "doc", "--quiet", "--lib", "--no-deps", f"--target-dir={target}", *options],
        cwd=checkout,
        env=os.environ | {"RUSTC_BOOTSTRAP": "1", "RUSTDOCFLAGS": flags},
        check=True,
    )
    names = sorted(package.replace("-", "_") for package in packages)
    return {name: json.loads((target / "doc" / f"{name}.json").read_bytes()) for name in names}


def renumber(value: Json, new_id: Callable[[int], int], key: str = "") -> Json:
    if isinstance(value, dict):
        return {key: renumber(inner, new_id, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [renumber(inner, new_id, key) for inner in value]
    return new_id(value) if key in ID_KEYS and isinstance(value, int) else value


def merge(crates: dict[str, Json]) -> Json:
    """One crate that defines the items of all, and has the root module of the facade."""
    ids: dict[object, int] = {}
    merged = crates[FACADE] | {"index": {}, "paths": {}}
    merged["external_crates"] = {"1": next(iter(crates[FACADE]["external_crates"].values()))}
    for name, crate in crates.items():

        def new_id(old: int, name: str = name, crate: Json = crate) -> int:
            # Each crate numbers an item differently, but all agree on where it is defined.
            summary = crate["paths"].get(str(old))
            key = (summary["kind"], *summary["path"]) if summary else (name, old)
            return ids.setdefault(key, len(ids))

        for old, summary in crate["paths"].items():
            crate_id = 0 if summary["path"][0] in crates else 1
            merged["paths"][str(new_id(int(old)))] = summary | {"crate_id": crate_id}
        for old, item in crate["index"].items():
            item = renumber(item | {"links": {}, "crate_id": min(item["crate_id"], 1)}, new_id)
            if item["crate_id"] == 0 or str(item["id"]) not in merged["index"]:
                merged["index"][str(new_id(int(old)))] = item
        if name == FACADE:
            merged["root"] = new_id(crate["root"])
    return merged


def members(crate: Json, ids: list[int | None]) -> Iterator[Json]:
    """Those of the items that are neither private nor hidden."""
    for item in filter(None, (crate["index"].get(str(id_)) for id_ in ids)):
        is_hidden = {"other": "#[doc(hidden)]"} in item["attrs"]
        if item["visibility"] in ("public", "default") and not is_hidden:
            yield item


def exports(crate: Json, module: int, path: str) -> Iterator[tuple[str, Json]]:
    """Every item that can be imported from a module or those under it, with its path."""
    for item in members(crate, crate["index"][str(module)]["inner"]["module"]["items"]):
        use = item["inner"].get("use")
        if use and use["is_glob"]:
            yield from exports(crate, use["id"], path)
            continue
        item_path = f"{path}::{(use or item)['name']}"
        for target in members(crate, [(use or item)["id"]]):
            yield item_path, target
            if "module" in target["inner"]:
                yield from exports(crate, target["id"], item_path)


def declarations(crate: Json, path: str, item: Json) -> Iterator[tuple[str, Json]]:
    """The types that an item and its fields, variants, methods and implementations name."""
    ((kind, inner),) = item["inner"].items()
    if kind == "function":
        inputs = [type_ for _, type_ in inner["sig"]["inputs"]]
        yield path, [inputs, inner["sig"]["output"], inner["generics"], inner["header"]["is_async"]]
    elif kind == "struct_field":
        yield path, inner
    elif kind in ("constant", "assoc_const", "assoc_type", "type_alias"):
        yield path, inner["type"]
    elif kind == "impl" and inner["trait"]:
        if not inner["is_synthetic"] and not inner["blanket_impl"]:
            yield f"{path}: impl", [inner["trait"], inner["for"]]
    elif kind in ("struct", "enum", "variant", "impl"):
        ids = inner.get("variants", []) + inner.get("impls", []) + inner.get("items", [])
        if isinstance(shape := inner.get("kind"), dict):
            (fields,) = shape.values()
            ids += fields["fields"] if isinstance(fields, dict) else fields
        for member in members(crate, ids):
            member_path = f"{path}::{member['name']}" if member["name"] else path
            yield from declarations(crate, member_path, member)


def signatures(crate: Json) -> set[str]:
    """A line for each declaration. An unexported type of ours is written as `internal NAME`."""
    exported = sorted(exports(crate, crate["root"], FACADE), key=lambda export: export[0])
    public_paths = {item["id"]: path for path, item in reversed(exported)}

    def named(value: Json) -> Json:
        if isinstance(value, list):
            return [named(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        if "id" not in value:
            return {key: named(inner) for key, inner in value.items() if inner}
        summary = crate["paths"][str(value["id"])]
        name = ("internal " if summary["crate_id"] == 0 else "") + "::".join(summary["path"])
        return [public_paths.get(value["id"], name), named(value["args"])]

    lines = {
        f"{member} {json.dumps(named(types))}"
        for path, item in exported
        for member, types in declarations(crate, path, item)
    }
    return {line for line in lines if not (": impl " in line and '"internal ' in line)}


def breaks(released: Json, current: Json) -> list[str]:
    """What cargo-semver-checks reports, each changed signature, and each leaked internal type."""
    with tempfile.TemporaryDirectory() as scratch:
        # A minor release may add and deprecate. Left to the version, 0.2.0 could break anything.
        command = ["cargo", "semver-checks", "--release-type=minor", "--color=never"]
        for option, crate in (("baseline", released), ("current", current)):
            Path(scratch, option).write_text(json.dumps(crate))
            command.append(f"--{option}-rustdoc={scratch}/{option}")
        checked = subprocess.run(command, capture_output=True, text=True, check=False)
    found = [checked.stdout + checked.stderr] if checked.returncode else []
    before, after = signatures(released), signatures(current)
    # Exporting a type that the release leaked changes its name here, and breaks nothing.
    changed = sorted(line for line in before - after if '"internal ' not in line)
    found += [f"changed or removed: {line}" for line in changed]
    return found + [f"not exported: {line}" for line in sorted(after) if '"internal ' in line]


def self_test(released: dict[str, Json]) -> None:
    """Breaks `Target` in the inner crate that defines it, and expects each break to be found."""
    broken = copy.deepcopy(released)
    index = broken["tollscope_evidence"]["index"]
    target = next(item for item in index.values() if item["name"] == "Target")["inner"]["struct"]
    fields = {index[str(id_)]["name"]: index[str(id_)] for id_ in target["kind"]["plain"]["fields"]}
    target["kind"]["plain"]["fields"].remove(fields["example"]["id"])
    fields["mcp_tool"]["inner"] = fields["listed_url"]["inner"]
    for id_ in list(target["impls"]):
        impl = index[str(id_)]["inner"]["impl"]
        trait = impl["trait"] and impl["trait"]["path"].split("::")[-1]
        if trait in ("Clone", "Serialize"):
            target["impls"].remove(id_)
        elif trait == "Send":
            impl["is_negative"] = True
        elif not trait:
            impl["items"] = [item for item in impl["items"] if index[str(item)]["name"] != "parse"]
    facade = broken[FACADE]["index"].values()
    uses = (item for item in facade if item["inner"].get("use", {}).get("name") == "Method")
    next(uses)["visibility"] = "crate"

    report = "\n".join(breaks(merge(released), merge(broken)))
    for expected in (
        "struct_pub_field_missing",
        "inherent_method_missing",
        "derive_trait_impl_removed",
        "auto_trait_impl_removed",
        "enum_missing",
        "changed or removed: tollscope::Target::mcp_tool",
        'changed or removed: tollscope::Target: impl [["serde_core::ser::Serialize"',
        "not exported: tollscope::Target::method",
    ):
        if expected not in report:
            sys.exit(f"{report}\nThe self-test expected the report above to have: {expected}")


def main(commit: str) -> None:
    checkout = WORK / commit
    checkout.mkdir(parents=True, exist_ok=True)
    archive = output("git", "archive", commit)
    subprocess.run(["tar", "--extract"], input=archive, cwd=checkout, check=True)
    released = document(checkout, checkout / "target")
    self_test(released)
    if found := breaks(merge(released), merge(document(ROOT, WORK / "current"))):
        sys.exit("\n".join(found))
    print(f"The library offers all that it did at {commit}.")


if __name__ == "__main__":
    main(sys.argv[1])
