"""Makes packs from files, and keeps them in step: add and sync."""
