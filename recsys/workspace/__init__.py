"""What is on disk, and the background jobs that change it."""
