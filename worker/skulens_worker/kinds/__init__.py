"""The runners, one for each job kind. Its `run` takes a `Context` and the job's parameters, and returns an `Outcome`.

A kind is declared in its subject's `jobs.py`. Its runner is imported only for a job of that kind: torch takes seconds.
"""
