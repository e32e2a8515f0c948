"""What every other part builds on: the detector contract, the methods, model files, errors and paths."""
