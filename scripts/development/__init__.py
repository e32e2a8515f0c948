"""The development study of `icl_plus`: its data, and the variants it compares."""
