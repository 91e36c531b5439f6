"""What to record for training, and whether the recording will do."""
