"""Internal Contrastive Learning: the plain version and the engines tested against it."""
