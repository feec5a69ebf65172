"""Review events."""
