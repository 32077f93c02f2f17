"""Makes the archive or the wheel: dagweft with every library that it needs beyond glibc."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import elf
from libraries import bundle_graphviz, bundle_libraries, copy_files, copy_stripped
from licences import write_licences

ROOT = Path(__file__).parent.parent.parent
PREFIX = (ROOT / ".env/build").resolve()
MODULES = "libdagweft_lazy_*.so"

# The first whose libgcc_s is GCC 12's, which Highway needs for half-precision numbers.
WHEEL_PLATFORM = "manylinux_2_35_x86_64"

# pip puts a wheel's programs in PREFIX/bin, and its packages in one of these, or with `--target`
# beside `bin`.
PACKAGE_FOLDERS = [
    f"$ORIGIN/../{folder.format(f'python3.{minor}')}"
    for minor in range(11, 21)
    for folder in ("lib/{}/site-packages", "lib64/{}/site-packages", "lib/{}/dist-packages")
] + ["$ORIGIN/.."]


def complete(ours: dict[Path, str], libraries: Path, licences: Path, left_out: set[str]) -> None:
    """`ours` gives each of our files its search path to `libraries`, which holds the modules."""
    ours |= dict.fromkeys(libraries.glob(MODULES), "$ORIGIN")
    bundled = bundle_libraries(ours, PREFIX / "lib", libraries, left_out)
    bundled += bundle_graphviz(PREFIX, libraries)
    write_licences(bundled, PREFIX, licences)
    shutil.copy(ROOT / "LICENSE", licences)


def make_archive(installed: Path, scratch: Path, out: Path) -> None:
    version = elf.output_of(installed / "bin/dagweft", "--version").split()[1]
    top = scratch / f"dagweft-{version}-linux-x86_64"
    # The C++ library is left out: a program that links it must share its C++ runtime.
    copy_files(installed, top, ["bin/*", "lib/libdagweft_runtime.so*", "lib/pkgconfig/*"])
    copy_files(installed, top, ["include/dagweft/dagweft.h"])
    shutil.copytree(installed / "share", top / "share")
    for module in installed.glob(f"lib/{MODULES}"):
        copy_stripped(module, top / "lib/dagweft" / module.name)
    ours = {file.resolve(): "$ORIGIN/dagweft" for file in top.glob("lib/*.so")}
    ours[top / "bin/dagweft"] = "$ORIGIN/../lib/dagweft"
    complete(ours, top / "lib/dagweft", top / "share/licenses/dagweft", set())
    shutil.make_archive(str(out / top.name), "gztar", scratch, top.name, owner="root", group="root")


def make_wheel(plain: Path, scratch: Path, out: Path) -> None:
    elf.output_of("wheel", "unpack", plain, "--dest", scratch)
    (top,) = scratch.iterdir()
    (program,) = top.glob("*.data/scripts/dagweft")
    (metadata,) = top.glob("*.dist-info")
    ours = dict.fromkeys(top.glob("dagweft/*.so"), "$ORIGIN/lib")
    ours[program] = ":".join(f"{folder}/dagweft/lib" for folder in PACKAGE_FOLDERS)
    # Exceptions cross into nanobind's backend, and two unwinders in one throw abort the process.
    complete(ours, top / "dagweft/lib", metadata / "licenses", {"libgcc_s.so.1"})
    tags = metadata / "WHEEL"
    tags.write_text(tags.read_text().replace("-linux_x86_64", f"-{WHEEL_PLATFORM}"))
    elf.output_of("wheel", "pack", top, "--dest-dir", out)


def main() -> None:
    makers = {"archive": make_archive, "wheel": make_wheel}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=makers)
    parser.add_argument("source", type=Path, help="an installed prefix, or a plain wheel")
    options = parser.parse_args()
    out = ROOT / "build" / options.kind
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        makers[options.kind](options.source, Path(scratch), out)
    for file in out.iterdir():
        print(f"{os.path.relpath(file, ROOT)}: {file.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
