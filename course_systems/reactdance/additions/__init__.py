"""What we added to the paper's method: parts that help a small model, clean-up, and solos."""
