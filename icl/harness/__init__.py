"""Plan the missing runs, execute them and store their records."""
