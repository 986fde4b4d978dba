"""The other organs, without registration. `pipeline` lists the stages."""
