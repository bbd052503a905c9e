"""The dashboard: what all pages share, and the sections that they are made of."""
