"""Benchmarks and other commands for maintainers. Run one from the checkout: `python -m scripts.NAME`."""
