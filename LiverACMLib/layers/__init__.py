"""The layers of a result on the scan's own voxels: finding, correcting, measuring and reading them."""
