"""Drawing functions that an experiment's file can name."""
