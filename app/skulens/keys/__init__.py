"""API keys, their roles, and the console's sessions."""
