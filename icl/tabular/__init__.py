"""Find the wrong cells and odd rows of a user's table."""

#: The name of the cell model, where a method is chosen.
DEFAULT_METHOD = "cells"
