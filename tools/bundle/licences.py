"""Gathers the licences of bundled code, from the conda packages that it came in."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

COMPILED_IN = ("cli11", "nlohmann_json", "xbyak")

PREFACE = """\
dagweft is under the Apache License 2.0. It comes with the software below, as conda-forge builds it.
Each has its licence in a folder here, and its source code at the address given. The libraries are
separate files, which you may replace with your own builds. Their code is unchanged; only their
symbol tables, their names and where they look for each other differ.

"""


def copy_licence(package: dict[str, Any], prefix: Path, folder: Path) -> str:
    """Returns the package's line in the index."""
    info = Path(package["extracted_package_dir"]) / "info"
    texts = [file for file in (info / "licenses").rglob("*") if file.is_file()]
    texts += [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
    if not texts:
        raise SystemExit(f"{info} holds no licence. Remove {prefix}, so that it is fetched again.")
    (folder / package["name"]).mkdir(parents=True)
    for text in texts:
        shutil.copy(text, folder / package["name"])
    home = json.loads((info / "about.json").read_text())["home"]
    return f"{package['name']} {package['version']}: {package['license']}; {home}\n"


def write_licences(bundled: Iterable[Path], prefix: Path, folder: Path) -> None:
    unclaimed = {str(file.resolve().relative_to(prefix)) for file in bundled}
    index = PREFACE
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] in COMPILED_IN or not unclaimed.isdisjoint(package["files"]):
            index += copy_licence(package, prefix, folder)
            unclaimed.difference_update(package["files"])
    if unclaimed:
        raise SystemExit(f"no package, and so no licence, is known for {sorted(unclaimed)}")
    (folder / "THIRD-PARTY.txt").write_text(index)
