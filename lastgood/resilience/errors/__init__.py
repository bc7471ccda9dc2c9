"""What an error is: transient or fatal, why, and how long to wait."""
