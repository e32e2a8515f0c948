"""Describe the device and the datasets at hand for `run`, as JSON on the last line of the output."""

import json
import platform
import sys
from importlib import metadata
from importlib.util import find_spec
from typing import Any

import torch
from joblib import cpu_count

from icl import datasets
from icl.core.devices import gpu_workers, resolve_device
from icl.core.errors import IclError
from icl.harness.provenance import processor
from icl.model.gpu.stacks import allowed_engines


def probe(device_name: str) -> dict[str, Any]:
    device = resolve_device(device_name)
    on_gpu = device.type == "cuda"
    availability = datasets.fetch(datasets.suite("paper"))
    print(datasets.describe_missing(availability.missing))
    machine = [
        torch.cuda.get_device_name(device) if on_gpu else processor(),
        f"Python {platform.python_version()}",
        f"PyTorch {torch.__version__}",
        f"Triton {metadata.version('triton')}" if find_spec("triton") else "no Triton",
    ]
    return {
        "machine": ", ".join(machine),
        "engines": [
            *([] if on_gpu else ["cpu"]),
            *(engine.name for engine in allowed_engines(device)),
            "plain",
        ],
        # No check needs more memory than a full batch of 120 columns.
        "workers": min(cpu_count(), gpu_workers(device_name, [(6000, 120)])) if on_gpu else cpu_count(),
        "datasets": availability.ready,
        "missing": [missing.name for missing in availability.missing],
    }


if __name__ == "__main__":
    try:
        print(json.dumps(probe(sys.argv[1])), flush=True)
    except IclError as error:
        sys.exit(f"error: {error}")
