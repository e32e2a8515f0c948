"""The data of the development study of `icl_plus`."""
