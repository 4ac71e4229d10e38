"""The bodies of composite operators that are too long for the YAML."""
