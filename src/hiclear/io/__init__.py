"""Files in and out. Coordinates, triangles and weights are settled here."""
