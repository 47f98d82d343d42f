"""Topic models, and reading mixes and topics from any of them."""
