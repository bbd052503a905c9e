"""K-means object clustering and DeepFM."""
