"""The liver, by atlases and auto-context. `pipeline` lists the stages."""
