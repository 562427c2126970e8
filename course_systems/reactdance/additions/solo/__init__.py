"""A solo from music alone, in a style. Taught in chapter 8."""
