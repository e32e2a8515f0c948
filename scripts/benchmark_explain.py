"""Time ICL's explanation of 100 rows of 30 columns, on one thread."""

import time

import icl


def main() -> None:
    X = icl.datasets.load("synthetic_related_30").X
    # Scoring costs the same however long the networks trained.
    detector = icl.ICL(max_epochs=1, device="cpu", n_jobs=1).fit(X[:500])
    detector.explain(X[:1])
    start = time.process_time()
    detector.explain(X[-100:])
    seconds, facts = time.process_time() - start, detector.diagnostics()
    print(f"{seconds:.1f} s of processor time: {facts['repeats']} repeats, {facts['precision']}")


if __name__ == "__main__":
    main()
