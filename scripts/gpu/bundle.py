"""Gather in gpu-bundle/ the wheels and datasets that `make gpu-run` needs on a machine without a network."""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from collections.abc import Iterable
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from icl import datasets
from icl.core.errors import IclError
from icl.core.paths import data_dir
from icl.harness.provenance import code_version
from icl.papers.printed import OBTAINED
from scripts.gpu.offline import BUNDLE, MANIFEST, ROOT, source_digest

#: What the machine must have. These packages and their own requirements are left out.
PYTORCH = ["torch", "triton"]
SCIENTIFIC_STACK = ["numpy", "scipy", "pandas", "scikit-learn", "matplotlib", "numba", "pyarrow", "h5py"]


def closure(requirements: Iterable[str], python_version: str) -> set[str]:
    """The names of these requirements and of all that they require, by the metadata installed here."""
    target = {"python_version": python_version, "python_full_version": f"{python_version}.0"}
    seen: set[tuple[str, str]] = set()
    pending = [(Requirement(text), "") for text in requirements]
    while pending:
        requirement, extra = pending.pop()
        if requirement.marker and not requirement.marker.evaluate(target | {"extra": extra}):
            continue
        name = canonicalize_name(requirement.name)
        for wanted in ("", *requirement.extras):
            if (name, wanted) not in seen:
                seen.add((name, wanted))
                installed = next(iter(metadata.distributions(name=name)), None)
                pending += [(Requirement(text), wanted) for text in (installed and installed.requires) or []]
    return {name for name, _ in seen}


def bundled_packages(python_version: str, assumed: list[str]) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    needed = closure([*project, "pytest", "hypothesis"], python_version) - closure(assumed, python_version)
    return sorted(needed | {"pip", "setuptools"})


def gather_wheels(names: list[str], python_version: str) -> None:
    """The versions installed here. Some pure packages have no wheel to download, so pip builds theirs."""
    pure: list[str] = []
    compiled: list[str] = []
    for package in map(metadata.distribution, names):
        is_pure = "-none-any" in (package.read_text("WHEEL") or "-none-any")
        (pure if is_pure else compiled).append(f"{package.name}=={package.version}")
    folder = str(BUNDLE / "wheels")
    platforms = ["manylinux2014_x86_64", *(f"manylinux_2_{minor}_x86_64" for minor in range(17, 29))]
    target = ["--only-binary=:all:", f"--python-version={python_version}"]
    for arguments in (
        ["wheel", "--wheel-dir", folder, *pure],
        ["download", "--dest", folder, *target, *(f"--platform={name}" for name in platforms), *compiled],
    ):
        if subprocess.run([sys.executable, "-m", "pip", *arguments, "--no-deps", "--quiet"]).returncode:
            raise IclError("pip could not get the wheels; see above. Is there a network?")


def verified_datasets() -> list[str]:
    """The paper's datasets that are at hand, with files that match their checksums."""
    availability = datasets.fetch(datasets.suite("paper"))
    if required := [missing for missing in availability.missing if missing.name in OBTAINED]:
        raise IclError(datasets.describe_missing(required))
    for missing in availability.missing:
        print(f"Left out {missing.name}, which cannot be fetched; `icl data fetch {missing.name}` says why.")
    return [str(name) for name in availability.ready]


def pack_datasets(names: list[str]) -> None:
    paths = {file.path for name in names for file in datasets.entry(name).files}
    with zipfile.ZipFile(BUNDLE / "datasets.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(paths):
            archive.write(path, path.relative_to(data_dir()))


def write_manifest(python_version: str) -> None:
    code = code_version()
    files = sorted(path for path in BUNDLE.rglob("*") if path.is_file())
    manifest = {
        "python": python_version,
        "commit": code["commit"] + ("-modified" if code["modified"] else ""),
        "source": source_digest(),
        "files": {str(f.relative_to(BUNDLE)): hashlib.sha256(f.read_bytes()).hexdigest() for f in files},
    }
    MANIFEST.write_text(json.dumps(manifest, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make gpu-bundle", description=__doc__)
    parser.add_argument("--python-version", default="3.12", help="on the GPU's machine; default: 3.12")
    stack = ", ".join(SCIENTIFIC_STACK)
    parser.add_argument("--scientific-stack", action="store_true", help=f"also bundle {stack}")
    arguments = parser.parse_args()
    names = verified_datasets()
    assumed = PYTORCH if arguments.scientific_stack else [*PYTORCH, *SCIENTIFIC_STACK]
    packages = bundled_packages(arguments.python_version, assumed)
    shutil.rmtree(BUNDLE, ignore_errors=True)
    BUNDLE.mkdir()
    gather_wheels(packages, arguments.python_version)
    pack_datasets(names)
    write_manifest(arguments.python_version)

    size = sum(path.stat().st_size for path in BUNDLE.rglob("*") if path.is_file())
    print(
        f"{BUNDLE.name}/ holds {len(packages)} wheels and {len(names)} datasets, in {size / 1e6:.1f} MB.\n"
        f"Copy it and the checkout to a Linux x86-64 machine that has Python {arguments.python_version} "
        f"with {', '.join(assumed)}, and run `make gpu-run` there."
    )


if __name__ == "__main__":
    try:
        main()
    except IclError as error:
        sys.exit(f"error: {error}")
