"""What a person reads in the morning. Nothing here changes a job's output."""
