"""The one reader of users' tables."""
