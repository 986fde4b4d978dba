"""The liver method. `pipeline` lists its stages and `training` fits them."""
