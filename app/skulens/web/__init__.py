"""What the routes of every subject share: authentication, admission control, uploads and errors."""
