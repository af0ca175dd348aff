"""Reports to metrics, pages and JSON."""
