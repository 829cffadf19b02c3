"""What can be trained, and with which settings. No torch, so the API checks a job by the trainer's own rules."""
