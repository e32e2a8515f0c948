"""What the studies keep of a run: small summaries, taken while its detector and rows are still at hand."""
