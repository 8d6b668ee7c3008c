"""The checks. `jobs/doctor/job.py` lists them."""
