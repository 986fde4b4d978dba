"""Judge a result: what to doubt, where to look, and how far it is from a reference."""
