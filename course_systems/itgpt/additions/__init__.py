"""What we add to the paper's method. Nothing in this folder is ITGPT's own."""
