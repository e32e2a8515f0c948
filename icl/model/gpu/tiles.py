"""Tile shapes of the fused kernels, not yet tuned on a GPU. They change speed and rounding only."""

import triton

Tile = dict[str, int]


def first_layer(inputs: int, out_pitch: int) -> Tile:
    return {"ROWS": 64, "COLUMNS": 64, "DEPTH": 16 if inputs < 16 else 32, "num_warps": 4, "num_stages": 2}


def hidden_layer(in_pitch: int, out_pitch: int) -> Tile:
    return {"ROWS": 128, "COLUMNS": 64, "DEPTH": 32, "num_warps": 4, "num_stages": 3}


def layer_backward(above_pitch: int, out_pitch: int) -> Tile:
    return {"ROWS": 64, "COLUMNS": 64, "DEPTH": 32, "num_warps": 4, "num_stages": 3}


def weight_gradient(out_pitch: int, in_pitch: int) -> Tile:
    ins = 32 if in_pitch <= 32 else 128
    return {"OUTS": 128, "INS": ins, "ROWS": 32, "num_warps": 4, "num_stages": 3}


def contrast_forward(m: int) -> Tile:
    keys = max(16, triton.next_power_of_2(m))
    # With more keys, a deeper or pipelined tile exceeds the 99 KiB of shared memory of consumer cards.
    wide = keys > 128
    return {
        "KEYS": keys,
        "QUERIES": min(keys, 64),
        "UNITS": 16 if wide else 32,
        "num_warps": min(8, keys // 16),
        "num_stages": 1 if wide else 2,
    }


def contrast_backward(m: int) -> Tile:
    keys = max(16, triton.next_power_of_2(m))
    return {
        "KEYS": keys,
        "DEPTH": min(keys, 32),
        "UNITS": 32,
        "num_warps": min(8, keys // 16),
        "num_stages": 2,
    }
