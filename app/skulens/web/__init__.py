"""What the routes of every subject share."""
