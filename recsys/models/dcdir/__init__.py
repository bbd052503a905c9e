"""DCDIR: cross-domain cold start with knowledge-graph meta-paths, and its baselines."""
