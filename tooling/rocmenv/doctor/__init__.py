"""Can this machine build, and run, for these archs?"""
