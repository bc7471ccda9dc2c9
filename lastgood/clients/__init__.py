"""The services that jobs talk to."""
