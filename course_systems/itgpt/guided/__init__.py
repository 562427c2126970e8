"""More charts for a song that has some: the artist's own charts guide the new ones. This is not in the paper."""
