"""What lies inside the liver: its segments, its veins and its lesions."""
