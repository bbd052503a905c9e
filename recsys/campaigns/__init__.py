"""From scores to a call list, and from calls to a measured result."""
