"""Writes the licences of the bundled libraries, and says where their source is."""

import json
import re
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent
# Everything that a build reads.
SOURCES = "analyzer bindings docs examples packaging preload scripts LICENSE README.md meson.build"
SOURCES += " meson_options.txt pyproject.toml"


@dataclass(frozen=True)
class Package:
    """A conda package in the toolchain. `folder` holds its files as they were published."""

    name: str
    version: str
    licence: str
    url: str
    folder: Path
    files: tuple[str, ...]

    def source(self) -> tuple[str, str]:
        """The address and the SHA-256 of the archive that its recipe starts from."""
        recipes = (self.folder / "info/recipe" / n for n in ("rendered_recipe.yaml", "meta.yaml"))
        text = next(path for path in recipes if path.exists()).read_text()
        found = re.search(r"^ *source:$(.*)", text, re.MULTILINE | re.DOTALL)
        address = found and re.search(r"\w+://\S+", found[1])
        digest = found and re.search(r"sha256: (\w+)", found[1])
        if not address or not digest:
            raise SystemExit(f"The recipe in {self.folder} names no source archive.")
        return address[0], digest[1]


def read_packages(toolchain: Path) -> dict[str, Package]:
    records = (json.loads(path.read_text()) for path in toolchain.glob("conda-meta/*.json"))
    return {
        record["name"]: Package(
            *(record["name"], record["version"], record.get("license", ""), record["url"]),
            folder=Path(record["extracted_package_dir"]),
            files=tuple(record["files"]),
        )
        for record in records
    }


def add_library(folder: Path, package: Package, licence: str, texts: Path, use: str) -> str:
    """Fills the library's folder, and returns its entry for the NOTICE."""
    shutil.copytree(texts, folder)
    if "GPL" in licence:
        shutil.copytree(package.folder / "info/recipe", folder / "recipe")
    address, digest = package.source()
    return (
        f"\n{folder.name} {package.version}\n  licence  {licence}\n  used as  {use}\n"
        f"  source   {address}\n  SHA-256  {digest}\n  package  {package.url}\n"
    )


def add_own_source(path: Path) -> None:
    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if Path(member.name).name in ("__pycache__", "build"):
            return None if member.isdir() else member
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(path, "w:gz") as archive:
        for name in SOURCES.split():
            archive.add(TOP / name, f"alloctrace/{name}", filter=anonymous)


def write(folder: Path, packages: dict[str, Package], shared: dict[str, list[str]]) -> None:
    """`shared` has the names of the bundled shared libraries, by the name of their package."""
    uses = {name: list(files) for name, files in shared.items()}
    for name in "libcapstone", "xxhash", "zstd":
        uses.setdefault(name, []).append("part of liballoctrace.so")
    uses["libcapstone"].append("part of alloctrace")
    notice = (HERE / "NOTICE").read_text()
    for name in sorted(uses):
        package = packages[name]
        texts = package.folder / "info/licenses"
        notice += add_library(folder / name, package, package.licence, texts, ", ".join(uses[name]))

    # The compiler's package has libiberty but none of the GNU licences, which binutils has.
    gnu = packages["binutils_impl_linux-64"].folder / "info/licenses"
    licence = "LGPL-2.0-or-later, and GPL-2.0-or-later with a permission to link"
    compiler = packages["gcc_impl_linux-64"]
    notice += add_library(folder / "libiberty", compiler, licence, gnu, "part of alloctrace")
    shutil.copy(gnu / "COPYING3", folder / "GPL-3")
    # PCRE2's package only points to its licence, and Capstone's omits that of its code from LLVM.
    shutil.copy(packages["pcre2"].folder / "share/doc/pcre2/LICENCE.md", folder / "pcre2")
    shutil.copy(HERE / "capstone-llvm-licence.txt", folder / "libcapstone")

    shutil.copy(TOP / "LICENSE", folder)
    (folder / "NOTICE").write_text(notice)
    add_own_source(folder / "alloctrace-source.tar.gz")
