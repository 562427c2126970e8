"""Charts for drums, keys and guitar. Unlike our dance charts, they come with real recordings."""
