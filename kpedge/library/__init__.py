"""What a workspace stores: the text of its packs, their index, and the cache of states."""
