"""Pictures for the ReactDance chapters."""
