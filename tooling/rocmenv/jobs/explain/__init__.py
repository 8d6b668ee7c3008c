"""`explain`: the causes in a log that was made anywhere."""
