"""Results: measures, confidence, files and pictures."""
