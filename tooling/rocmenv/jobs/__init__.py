"""One job for each command: a request in, a report out. No job imports another."""
