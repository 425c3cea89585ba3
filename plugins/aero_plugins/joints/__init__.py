"""Joint types, and the rows that they are assembled from."""
