"""The lookup route, which names the SKU of each crop."""
