"""What jobs train and evaluate on: uploaded ZIPs, and the catalogue."""
