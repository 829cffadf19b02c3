"""A record of what was answered, and of what people said was right, for the figures by week."""
