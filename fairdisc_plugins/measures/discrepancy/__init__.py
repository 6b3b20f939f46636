"""How differently groups are spread over latent classes and over each indicator."""
