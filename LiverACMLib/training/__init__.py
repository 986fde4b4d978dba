"""Make and adapt models from labelled scans."""
