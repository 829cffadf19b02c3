"""From crops to SKUs."""
