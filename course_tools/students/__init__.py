"""A student's own folder: their copies of the chapters, and their progress."""
