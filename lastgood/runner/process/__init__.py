"""An attempt's processes: starting, watching and ending them."""
