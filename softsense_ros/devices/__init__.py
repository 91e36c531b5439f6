"""Protocol codecs, and the thin links that carry their bytes."""
