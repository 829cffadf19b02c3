"""What jobs train and evaluate on: uploaded ZIPs, the catalogue, and the confirmed scans."""
