"""The two papers and the studies: one drawing function for each table or figure, and their claims."""
