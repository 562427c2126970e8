"""What users stored with an earlier release is brought up to date here, once, as it is read."""
