"""What is stored: the packs' text and index in SQLite, the states, chats and styles."""
