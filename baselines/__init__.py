"""The detectors that ICL is compared with, one a file."""
