"""Reports across stores and weeks. They read only the summaries of scans, which `skulens.scans` keeps up to date."""
