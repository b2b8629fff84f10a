"""Makes things by running the model."""
