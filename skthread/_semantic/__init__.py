"""What a sentence encoder says of messages: their vectors, and their nearest neighbours."""
