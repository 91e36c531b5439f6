"""The vocabulary that every layer shares: errors, results, settings and safe writing."""
