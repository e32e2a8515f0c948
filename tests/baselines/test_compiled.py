import runpy

import numba
import pytest

SOURCE = "from icl.baselines.compiled import compiled\n\n@compiled\ndef double(x):\n    return 2 * x\n"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cut_cache_file_is_written_again(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "kernel.py").write_text(SOURCE)

    def call_as_a_new_process_would():
        return runpy.run_path(str(tmp_path / "kernel.py"), run_name=__name__)["double"](21)

    call_as_a_new_process_would()
    (file,) = (tmp_path / "cache").rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:100])
    assert call_as_a_new_process_would() == 42
    assert file.stat().st_size > 100
