"""The first answers to requests that carried an `Idempotency-Key`, which make a retry harmless."""
