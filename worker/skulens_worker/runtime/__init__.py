"""The machinery that claims a job and runs each attempt in a child process, embedded or under Celery."""
