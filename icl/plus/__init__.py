"""`icl_plus`, the general-purpose default detector. docs/icl-plus.md describes and measures it."""
