"""Plan a resection: what would stay behind, and what the cut would do to lesions and veins."""
