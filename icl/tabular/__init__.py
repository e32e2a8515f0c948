"""Users' own tables: read, encode, score and write."""
