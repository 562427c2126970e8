"""Our own additions, which are in no paper. They make hard skills learnable on a laptop."""
