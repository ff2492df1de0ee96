#!/usr/bin/env python3
"""Rewrites a copy of an installation so that it works under another prefix. Needs patchelf."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def configured_prefix(tree: Path) -> str:
    wrapper = tree / "bin/mpicc"
    found = wrapper.is_file() and re.search(r"^prefix=(.+)$", wrapper.read_text(), re.MULTILINE)
    if not found:
        sys.exit(f"relocate.py: {tree} is not an installation of mpi-accel")
    return found[1]


def relocate_run_path(file: Path, tree: Path, old: str) -> None:
    run_path = subprocess.check_output(["patchelf", "--print-rpath", file], text=True).strip()
    beside = os.path.join("$ORIGIN", os.path.relpath(tree / "lib", file.parent))
    moved = ":".join(beside if entry == f"{old}/lib" else entry for entry in run_path.split(":"))
    if moved != run_path:
        subprocess.run(["patchelf", "--set-rpath", moved, file], check=True)


def relocate_hydra(file: Path, old: str, new: str) -> None:
    """The launcher has the name of its optional settings compiled in. A longer one does not fit,
    and then it is left with none: whoever can write under the old prefix must not steer it."""
    before, after = (os.fsencode(f"{prefix}/etc/mpiexec.hydra.conf") for prefix in (old, new))
    fitted = after if len(after) <= len(before) else b""
    file.write_bytes(file.read_bytes().replace(before, fitted.ljust(len(before), b"\0")))


def relocate_text(file: Path, old: str, new: str) -> None:
    if file.parent.name == "man1":
        old, new = old.replace("-", r"\-"), new.replace("-", r"\-")
    text = file.read_bytes()
    # A prefix of /usr is not the one in "#!/usr/bin/env", nor in the "-L/usr/lib" of a wrapper.
    path = re.compile(rb"(?<![\w/.!-])(?<!#! )" + re.escape(os.fsencode(old)) + rb"(?![\w-])")
    if b"\0" not in text and path.search(text):
        file.write_bytes(path.sub(lambda _: os.fsencode(new), text))


def holds_prefix_as_text(name: Path) -> bool:
    """Not the manuals, whose /usr/local is only an example."""
    return any(
        name.match(pattern)
        for pattern in ("bin/*", "pkgconfig/*", "man1/*", "env.sh", "modulefiles/*/*")
    )


def is_elf(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="the copy, which is changed in place")
    parser.add_argument("prefix", help="where it will be used")
    arguments = parser.parse_args()
    tree, new = arguments.tree, arguments.prefix.rstrip("/")
    if not re.fullmatch(r"/[\w/.+@-]+", new):
        parser.error(f"the prefix must be an absolute path without spaces or quotes, not {new!r}")
    if not shutil.which("patchelf"):
        sys.exit("relocate.py: needs patchelf")

    old = configured_prefix(tree)
    for file in tree.rglob("*"):
        if file.is_symlink() or not file.is_file():
            continue
        if is_elf(file):
            relocate_run_path(file, tree, old)
        elif holds_prefix_as_text(file.relative_to(tree)):
            relocate_text(file, old, new)
    relocate_hydra(tree / "bin/mpiexec.hydra", old, new)


if __name__ == "__main__":
    main()
