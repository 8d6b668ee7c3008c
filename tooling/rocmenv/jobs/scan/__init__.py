"""`scan`: portability faults from source alone."""
