"""Simple models: the yardsticks, and the cheap members of `auto`."""
