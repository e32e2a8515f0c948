"""Install from the bundle, beside this Python's own PyTorch, then run Python with the given arguments.

It starts before anything is installed, and so imports only the standard library.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / "gpu-bundle"
MANIFEST = BUNDLE / "manifest.json"
OVERLAY = ROOT / ".venv-gpu"


def source_digest() -> str:
    """Identifies the code where there is no git."""
    digest = hashlib.sha256()
    for folder in ("icl", "baselines", "configs"):
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix in (".py", ".yaml"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def prepare() -> tuple[str, dict[str, str]]:
    """A Python that has the project and its tests, and the environment variables to run it with."""
    is_installed = all(map(find_spec, ("hydra", "pyod", "pytest", "hypothesis"))) and find_spec("icl.configs")
    if not MANIFEST.exists():
        if not is_installed:
            sys.exit(
                f"error: {sys.executable} lacks the project's packages, and there is no {BUNDLE.name}/. "
                "Run `make gpu-bundle` on a machine with a network, and copy that folder here."
            )
        return sys.executable, dict(os.environ)
    manifest = json.loads(MANIFEST.read_text())
    for name, checksum in manifest["files"].items():
        path = BUNDLE / name
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            sys.exit(f"error: {path} is missing or damaged. Copy the bundle again.")
    environment = {"ICL_OFFLINE": "1", **os.environ}
    if not (ROOT / ".git").exists():
        modified = "" if manifest["source"] == source_digest() else "-modified"
        environment.setdefault("ICL_COMMIT", manifest["commit"] + modified)
    _unpack_datasets(Path(environment.get("ICL_DATA_DIR") or ROOT / "data").expanduser())
    return sys.executable if is_installed else _install(manifest["python"]), environment


def _unpack_datasets(folder: Path) -> None:
    with zipfile.ZipFile(BUNDLE / "datasets.zip") as archive:
        for member in archive.infolist():
            path = folder / member.filename
            if not path.is_file() or path.stat().st_size != member.file_size:
                archive.extract(member, folder)


def _install(python_version: str) -> str:
    """The machine's packages stay as they are: a virtual environment adds the bundle's in front of them."""
    version = "{}.{}".format(*sys.version_info)
    if version != python_version:
        sys.exit(
            f"error: The bundle is for Python {python_version}, but {sys.executable} is {version}. "
            f"Pass PYTHON=path, or make the bundle again with ARGS='--python-version {version}'."
        )
    python, stamp = str(OVERLAY / "bin/python"), OVERLAY / "installed"
    identity = f"{sys.executable} {ROOT} {MANIFEST.read_text()}"
    if stamp.exists() and stamp.read_text() == identity:
        return python
    shutil.rmtree(OVERLAY, ignore_errors=True)
    venv.create(OVERLAY, symlinks=True)
    # Not `system_site_packages`, which misses a PyTorch that is in a virtual environment itself.
    inherited = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    link = OVERLAY / f"lib/python{version}/site-packages/machine.pth"
    link.write_text("".join(f"import site; site.addsitedir({path!r})\n" for path in inherited))
    wheels = sorted(map(str, BUNDLE.glob("wheels/*.whl")))
    pip = [python, f"{next(BUNDLE.glob('wheels/pip-*.whl'))}/pip", "--isolated"]
    flags = ["install", "--quiet", "--no-index", "--no-deps", "--no-compile", "--ignore-installed"]
    for what in (wheels, ["--no-build-isolation", "--editable", str(ROOT)]):
        if subprocess.run([*pip, *flags, *what]).returncode:
            sys.exit("error: pip could not install the bundle; see above.")
    stamp.write_text(identity)
    return python


if __name__ == "__main__":
    try:
        prepared, variables = prepare()
    except OSError as error:
        sys.exit(f"error: {error}")
    os.execve(prepared, [prepared, *sys.argv[1:]], variables)
