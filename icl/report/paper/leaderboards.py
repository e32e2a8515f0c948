"""The documented path of the function that draws a table like Table 2."""

from icl.papers.main.leaderboards import leaderboard

__all__ = ["leaderboard"]
