"""Eight organs without registration. `pipeline` lists the stages."""
