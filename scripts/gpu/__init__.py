"""Use a GPU whose machine has no network: `make gpu-bundle` packs what `offline` installs there."""
