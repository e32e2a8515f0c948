"""The drawing functions of the studies: every figure and table beyond the leaderboards."""
