"""The release number, here so that no part has to import the top level for it."""

__version__ = "0.3.0"
