"""Build the wheel, compare it with the tree, and reproduce a tiny Table 2 with it outside the checkout."""

import csv
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
#: Where each part of the tree is installed.
HOMES = {
    "icl/": "icl/",
    "baselines/": "icl/baselines/",
    "configs/": "icl/configs/",
    "results/published/__init__": "icl/results/__init__",
    "results/published/ledger.": "icl/results/ledger.",
}


def run(*command: str | Path, cwd: Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


def build(scratch: Path) -> Path:
    """From a copy of the tracked files and through an sdist, so that nothing stale can slip in."""
    listed = run("git", "ls-files", "-z", cwd=ROOT).split("\0")
    tracked = [name for name in listed if (ROOT / name).is_file()]
    for name in tracked:
        (scratch / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, scratch / "source" / name)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", "source", cwd=scratch)
    [wheel] = (scratch / "dist").glob("*.whl")
    expected = {name.replace(at, HOMES[at], 1) for at in HOMES for name in tracked if name.startswith(at)}
    with zipfile.ZipFile(wheel) as archive:
        found = {name for name in archive.namelist() if ".dist-info/" not in name}
    if found != expected:
        sys.exit(f"Wheel and tree differ in {sorted(expected ^ found)}. Check pyproject.toml's packages.")
    return wheel


def try_out(wheel: Path, scratch: Path) -> None:
    """The new environment borrows this one's libraries, but not its editable install."""
    home, work = scratch / "environment", scratch / "another folder"
    venv.create(home, symlinks=True)
    [site] = home.glob("lib/python*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    flags = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(home / "bin/python", "-m", "pip", "install", *flags, wheel, cwd=scratch)
    work.mkdir()
    env = {key: value for key, value in os.environ.items() if not key.startswith(("ICL_", "PYTHONPATH"))}
    env |= {"ICL_OFFLINE": "1", "ICL_CACHE_DIR": str(scratch / "cache")}
    code = "from icl.harness.ledger import published_ledger; print(published_ledger())"
    if not Path(run(home / "bin/python", "-c", code, cwd=work, env=env).strip()).is_relative_to(home):
        sys.exit("The new environment imports icl from the checkout, so nothing was checked.")
    tiny = ["datasets=[wine]", "methods=[goad_thyroid,knn_scaled]", "seeds=1", "workers=1"]
    run(home / "bin/icl", "reproduce", "table2", *tiny, cwd=work, env=env)
    rows = list(csv.DictReader((work / "results/runs.csv").read_text("utf-8").splitlines()))
    table = (work / "results/table2.md").read_text("utf-8")
    if len(rows) != 2 or any(f"{float(row['f1']):.1f}" not in table for row in rows):
        sys.exit(f"Table 2 does not show the two runs:\n{table}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        try_out(build(scratch), scratch)
    print("The installed package works outside the checkout.")


if __name__ == "__main__":
    main()
