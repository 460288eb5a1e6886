"""Prints the hash of all that the committed wasm files are built from.

scripts/build-wasm records the hash, and a test compares it. The hash leaves out the host and the host's dependencies,
so that a change to those needs no rebuild.
"""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
PACKAGES = ["mcpo-tools-component", "mcpo-tools-script", "rogue"]
FOLDERS = ["component", "tests/rogue", "wit/internal", "wit/script"]
FILES = ["wit/world.wit", "scripts/build-wasm", "scripts/wasm-cargo"]
SUFFIXES = {".bin", ".js", ".rs", ".toml", ".wit"}


def read_toml(name: str) -> dict[str, Any]:
    return tomllib.loads((ROOT / name).read_text(encoding="utf-8"))


def locked_dependencies() -> set[tuple[str, str]]:
    """The name and version of each package that the wasm's packages depend on, however indirectly."""
    packages = read_toml("Cargo.lock")["package"]
    found: set[tuple[str, str]] = set()
    wanted = list(PACKAGES)
    while wanted:
        # The lock file gives a version only where it has several.
        name, *version = wanted.pop().split(" ")[:2]
        for package in packages:
            key = (package["name"], package["version"])
            if key[0] == name and version in ([], [key[1]]) and key not in found:
                found.add(key)
                wanted += package.get("dependencies", [])
    return found


def build_settings() -> list[object]:
    manifest = read_toml("Cargo.toml")
    locked = locked_dependencies()
    names = {name for name, _ in locked}
    declared = {name: value for name, value in manifest["workspace"]["dependencies"].items() if name in names}
    release = dict(manifest["profile"]["release"])
    overrides = {name: value for name, value in release.pop("package", {}).items() if name in names}
    return [sorted(locked), declared, release, overrides, manifest["profile"]["wasm"]]


def source_files() -> list[Path]:
    sources = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*") if path.suffix in SUFFIXES]
    return sorted(sources) + [ROOT / name for name in FILES]


def main() -> None:
    digest = hashlib.sha256(json.dumps(build_settings(), sort_keys=True).encode())
    for path in source_files():
        digest.update(path.read_bytes())
    print(digest.hexdigest())


if __name__ == "__main__":
    main()
