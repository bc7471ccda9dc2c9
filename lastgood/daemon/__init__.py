"""`lastgood serve`."""
