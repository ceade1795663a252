"""Making calls, and answering for them."""
