"""Webhooks: signed messages to other services about the scans and jobs that have ended."""
