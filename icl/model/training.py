"""Train the repeats one engine each, several at a time where there are cores for it."""

from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from threading import Event, Lock
from typing import Any

import torch
from torch import Tensor

from icl.core.checkpoint import Checkpoint
from icl.model.architecture import Architecture
from icl.model.engines import Backend
from icl.model.repeats import Repeat, Trained, TrainingPlan


def train_separately(
    architecture: Architecture,
    rows: Tensor,
    repeats: list[Repeat],
    plan: TrainingPlan,
    backend: Backend,
    checkpoint: Checkpoint,
) -> list[Trained]:
    """Train each repeat on `rows`, (n, d), until its loss or the epoch cap stops it."""
    progress: dict[str, Any] = checkpoint.load() or {}
    saving, cancelled = Lock(), Event()
    # The plain engine spreads each operation over PyTorch's own threads.
    workers = min(backend.threads, len(repeats)) if backend.engine == "cpu" else 1
    n, unfinished = len(rows), {repeat.index for repeat in repeats}

    def train(repeat: Repeat) -> Trained:
        saved = progress.get(str(repeat.index), {"weights": repeat.weights, "optimiser": None, "losses": []})
        engine = backend.open(architecture, saved["weights"], backend.threads // workers)
        if saved["optimiser"]:
            engine.load_optimiser_state(saved["optimiser"])
        losses = list(saved["losses"])
        x = rows[:, torch.from_numpy(repeat.permutation)].to(backend.device)
        while not plan.is_finished(losses) and not cancelled.is_set():
            # The last repeats take over the cores that the others have left.
            engine.threads = backend.threads // min(workers, len(unfinished))
            batches: Any = [x]
            if plan.shuffles(architecture, n):
                order = torch.from_numpy(repeat.row_order(n, len(losses))).to(backend.device)
                batches = (x[chosen] for chosen in order.split(plan.batch_size))
            batch_losses = [engine.step(batch) for batch in batches]
            losses.append(sum(batch_losses) / len(batch_losses))
            if checkpoint.due():
                state = {
                    "weights": engine.weights(),
                    "optimiser": engine.optimiser_state(),
                    "losses": losses[:],
                }
                with saving:
                    progress[str(repeat.index)] = state
                    checkpoint.save(progress)
        unfinished.remove(repeat.index)
        trained = Trained(engine.weights(), losses)
        if not cancelled.is_set():
            with saving:
                progress[str(repeat.index)] = {
                    "weights": trained.weights,
                    "optimiser": None,
                    "losses": losses,
                }
        return trained

    if workers == 1:
        return [train(repeat) for repeat in repeats]
    with ThreadPoolExecutor(workers) as pool:
        futures = [pool.submit(train, repeat) for repeat in repeats]
        try:
            wait(futures, return_when=FIRST_EXCEPTION)
        finally:
            # After Ctrl-C or one repeat's failure, the others end with their current epoch.
            cancelled.set()
    return [future.result() for future in futures]
