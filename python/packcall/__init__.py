"""Java and Python call each other's functions as their own."""
