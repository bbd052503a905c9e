"""From the files a manager has to the `Dataset` that models learn from."""
