"""Made-up charts, audio and tasks."""
