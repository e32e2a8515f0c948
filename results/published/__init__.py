"""Makes this folder a package, so that the wheel can ship the published ledger."""
