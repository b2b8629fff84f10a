"""Makes and keeps packs by running the model: add, sync, export, import and the deep check."""
