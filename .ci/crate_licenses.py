"""Print licenses/crates.txt: the notices of the Rust crates that are compiled into the wheel."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

# Of a crate's licences the first of these applies. pyproject.toml lists them too.
TAKEN = ("MIT", "Apache-2.0", "BSD-2-Clause", "Zlib")


def cargo(line: str) -> str:
    return subprocess.check_output(["cargo", *line.split(), "--locked"], text=True)


def main() -> None:
    tree = cargo("tree -p corrmine-bindings -e normal,no-proc-macro --target all --prefix none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = defaultdict(set)
    for crate in json.loads(cargo("metadata --format-version 1"))["packages"]:
        if not crate["source"] or (crate["name"], f"v{crate['version']}") not in linked:
            continue
        offered = crate["license"].replace("/", " OR ").split(" OR ")
        taken = next(name for name in TAKEN if name in offered)
        files = sorted(Path(crate["manifest_path"]).parent.glob("[Ll][Ii][Cc][Ee][Nn]*"))
        own = [file for file in files if taken.upper() in file.name.upper()] or files
        if taken == "Apache-2.0" or (not own and "Apache-2.0" in offered):
            taken, text = "Apache-2.0", "See Apache-2.0.txt."
        else:
            text = own[0].read_text("utf-8").strip()
        crates[taken, text].add(crate["name"])
    print("The extension holds Rust's standard library, under Apache-2.0, and these crates.")
    for (taken, text), names in sorted(crates.items()):
        print(f"\n{'=' * 80}\n{', '.join(sorted(names))}: {taken}\n\n{text}")


if __name__ == "__main__":
    main()
