"""The supervision round a method: sensor bias, channel status and the variance budget."""
