"""Intel's AMX instructions in software, so that every processor tests the kernels that use them."""

from contextlib import contextmanager
from dataclasses import astuple

import pytest

from icl.model.cpu import engine, products
from icl.model.cpu.jit.language import FLOAT32, INT32, Lanes, Variable, loop, vector
from icl.model.cpu.jit.processor import TILE, stack_matrix
from icl.model.cpu.jit.target import Target, host_target


class EmulatedXeon(Target):
    """The host, with the vector width of a processor that has AMX. LLVM splits vectors that are too wide."""

    lanes = TILE

    def has(self, feature):
        return feature == "amx-bf16" or super().has(feature)


def bfloat16_halves(pairs):
    bits = pairs.bits_as(INT32)
    return (bits << 16).bits_as(FLOAT32), (bits >> 16 << 16).bits_as(FLOAT32)


class Tiles:
    """Each instruction as Intel's manual defines it."""

    @contextmanager
    def registers(self):
        self.tiles = [stack_matrix(TILE, TILE) for _ in range(8)]
        yield

    def run(self, instruction, *registers, memory=None):
        tile, *operands = (self.tiles[register] for register in registers)
        whole = Lanes(0)
        for row in loop(TILE):
            match instruction:
                case "tilezero":
                    tile[row][whole] = 0.0
                case "tileloadd64" | "tileloaddt164":
                    tile[row][whole] = memory[row][whole]
                case "tilestored64":
                    memory[row][whole] = tile[row][whole]
                case "tdpbf16ps":
                    even, odd = Variable(vector(0.0)), Variable(vector(0.0))
                    for k in loop(TILE):
                        a, b = bfloat16_halves(operands[0][row][k]), bfloat16_halves(operands[1][k][whole])
                        even += a[0] * b[0]
                        odd += a[1] * b[1]
                    tile[row][whole] += even + odd


@pytest.fixture
def emulated_amx(monkeypatch, tmp_path_factory):
    tiles = Tiles()
    monkeypatch.setattr(products, "amx_registers", tiles.registers)
    monkeypatch.setattr(products, "amx", tiles.run)
    monkeypatch.setattr(engine, "host_target", lambda: EmulatedXeon(*astuple(host_target())))
    # The cache's key covers the package's source but not this file.
    monkeypatch.setenv("ICL_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "emulated-amx"))
